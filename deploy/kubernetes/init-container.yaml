# Profiles a job whose image does not have Kernwire: an init container copies it in.
# Set the two images and the program. The Secret holds a token of the role `write`:
#   kubectl create secret generic kernwire-token --from-file=token=write.token
apiVersion: batch/v1
kind: Job
metadata:
  name: train
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      # Time for the program to end, and for its last records to be sent.
      terminationGracePeriodSeconds: 60
      initContainers:
        - name: kernwire
          image: kernwire:0.1.0
          command: [cp, -R, /opt/kernwire/bin, /opt/kernwire/lib, /kernwire]
          volumeMounts:
            - {name: kernwire, mountPath: /kernwire}
      containers:
        - name: train
          image: your-image
          # Pods with one --job key join one session. The key is new for each run of the Job.
          command: [/kernwire/bin/kernwire, run, --name, train, --job, $(JOB_ID), --]
          args: [python, train.py]
          env:
            - name: JOB_ID
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['batch.kubernetes.io/controller-uid']"}
            - name: KERNWIRE_SERVER
              value: kernwire:7117
            - name: KERNWIRE_TOKEN
              valueFrom:
                secretKeyRef: {name: kernwire-token, key: token}
          resources:
            limits: {nvidia.com/gpu: 1}
          volumeMounts:
            - {name: kernwire, mountPath: /kernwire, readOnly: true}
            # The spool, where records wait for the collector.
            - {name: spool, mountPath: /var/tmp}
            # A container's own /dev/shm has 64 MiB, too little for NCCL and PyTorch's data loaders.
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - {name: kernwire, emptyDir: {}}
        - {name: spool, emptyDir: {}}
        - {name: shm, emptyDir: {medium: Memory}}
