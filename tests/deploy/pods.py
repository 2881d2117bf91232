"""Runs a pod's containers under Podman, as a kubelet would: no cluster here can run one.

It applies commands, variables, volumes, users and capabilities. It leaves out scheduling, resources
and the pod's network.
"""

from __future__ import annotations

import base64
import json
import re
import shlex

from systems import System


def secret(system: System, name: str) -> dict[str, str]:
    data = json.loads(system.run(f"kubectl get secret {name} -o json"))["data"]
    return {key: base64.b64decode(value).decode() for key, value in data.items()}


def make_volume(system: System, pod: dict, name: str) -> str:
    """One that the pod does not list is a claim."""
    folder = f"/var/tmp/volumes/{name}"
    volume = next((each for each in pod["volumes"] if each["name"] == name), None)
    system.path(folder).mkdir(parents=True, exist_ok=True)
    if volume is None:
        system.run(f"chgrp {pod['securityContext']['fsGroup']} {folder}; chmod 2775 {folder}")
    elif "emptyDir" in volume:
        system.path(folder).chmod(0o777)
    elif "secret" in volume:
        for key, value in secret(system, volume["secret"]["secretName"]).items():
            system.write(f"{folder}/{key}", value)
            system.path(f"{folder}/{key}").chmod(volume["secret"]["defaultMode"])
    return folder


def variable(system: System, entry: dict, fields: dict[str, str]) -> str:
    source = entry.get("valueFrom", {})
    if "secretKeyRef" in source:
        return secret(system, source["secretKeyRef"]["name"])[source["secretKeyRef"]["key"]]
    return fields[source["fieldRef"]["fieldPath"]] if source else entry["value"]


def podman_arguments(system: System, pod: dict, container: dict, fields: dict[str, str]) -> str:
    security = {**pod.get("securityContext", {}), **container.get("securityContext", {})}
    variables = {entry["name"]: variable(system, entry, fields) for entry in container.get("env", [])}
    words = ["--pull=never", "--image-volume=ignore", *(f"--env={name}={value}" for name, value in variables.items())]
    if "runAsUser" in security:
        words.append(f"--user={security['runAsUser']}:{security['runAsGroup']}")
    if security.get("readOnlyRootFilesystem"):
        words += ["--read-only", "--read-only-tmpfs=false"]
    if security.get("allowPrivilegeEscalation") is False:
        words.append("--security-opt=no-new-privileges")
    for change, names in security.get("capabilities", {}).items():
        words += [f"--cap-{change}={name}" for name in names]
    for mount in container["volumeMounts"]:
        mode = "ro" if mount.get("readOnly") else "rw"
        words.append(f"--volume={make_volume(system, pod, mount['name'])}:{mount['mountPath']}:{mode}")
    command = [re.sub(r"\$\$|\$\((\w+)\)", lambda match: variables[match[1]] if match[1] else "$", word)
               for word in container["command"] + container.get("args", [])]
    return shlex.join([*words, container["image"], *command])


def start_pod(system: System, name: str, pod: dict, fields: dict[str, str]) -> None:
    """`fields` has what the pod may ask about itself, such as spec.nodeName."""
    for container in pod.get("initContainers", []):
        system.run(f"podman run --rm {podman_arguments(system, pod, container, fields)}")
    (container,) = pod["containers"]
    system.run(f"podman run --detach --name {name} {podman_arguments(system, pod, container, fields)}")
