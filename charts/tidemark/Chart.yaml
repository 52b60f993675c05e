apiVersion: v2
name: tidemark
description: The operator of Tidemark, a Kafka-compatible broker
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
