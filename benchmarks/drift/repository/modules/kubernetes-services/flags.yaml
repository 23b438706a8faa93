apiVersion: v1
kind: ConfigMap
metadata:
  name: flags
  namespace: ${namespace}
data:
  checkout: "on"
