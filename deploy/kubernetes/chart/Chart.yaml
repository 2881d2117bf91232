apiVersion: v2
name: kernwire
description: A shared collector for the Kernwire CUDA profiler, and an agent on each GPU node
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
