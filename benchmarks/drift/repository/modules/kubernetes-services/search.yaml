apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: ${namespace}
spec:
  replicas: 2
  selector:
    matchLabels:
      app: search
  template:
    metadata:
      labels:
        app: search
    spec:
      containers:
        - name: main
          image: example.com/search:8.1
