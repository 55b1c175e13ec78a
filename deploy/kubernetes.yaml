# Eight desktops, at http://desktop-0.desktops:8000/mcp and so on. See docs/private-desktop.md.
#
#     kubectl create secret generic desktop-key --from-literal=key="$(openssl rand -hex 32)"
#     kubectl apply -f deploy/kubernetes.yaml
apiVersion: v1
kind: Service
metadata: {name: desktops}
spec:
  # A client must stay with its desktop, so each pod has a name and nothing is balanced.
  clusterIP: None
  selector: {app: desktop}
  ports: [{name: mcp, port: 8000}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: desktop}
spec:
  serviceName: desktops
  replicas: 8
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: desktop}
  template:
    metadata:
      labels: {app: desktop}
    spec:
      # The agent has a shell here.
      automountServiceAccountToken: false
      # A service called deskrein would otherwise set DESKREIN_PORT.
      enableServiceLinks: false
      containers:
        - name: desktop
          image: deskrein # Where you have pushed it.
          env:
            - name: DESKREIN_AUTH_KEY
              valueFrom:
                secretKeyRef: {name: desktop-key, key: key}
          readinessProbe:
            httpGet: {path: /health, port: 8000}
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: home, mountPath: /home/agent}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
