# For the chart: helm install ... --values examples/production-values.yaml
image:
  repository: registry.example.com/tidemark
  tag: "0.1.0"
networkPolicy:
  enabled: true
  metricsFrom:
    - namespaceSelector:
        matchLabels: { kubernetes.io/metadata.name: monitoring }
monitoring:
  podMonitors:
    labels: { release: kube-prometheus-stack }
  alerts:
    labels: { release: kube-prometheus-stack }
    runbookUrl: https://wiki.example.com/tidemark/runbook
