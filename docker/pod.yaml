# A Flink task manager with Tiebeam as a sidecar. See docs/container.md.
apiVersion: v1
kind: Pod
metadata:
  name: flink-taskmanager
spec:
  terminationGracePeriodSeconds: 60
  # A new claim belongs to root. This lets the image's user write to it.
  securityContext: {fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch}
  # With this restart policy, it is ready before Flink starts and stops after it.
  initContainers:
    - name: tiebeam
      image: tiebeam
      imagePullPolicy: IfNotPresent
      restartPolicy: Always
      args:
        - serve
        - --pool-listen=127.0.0.1:8198
        - --pool-token-file=/run/tiebeam/token
        - --allow-user=9999 # Flink's user, in its image.
      # The kubelet's own gRPC probe dials the pod's address, and the service is on loopback.
      startupProbe:
        exec: {command: ["tiebeam", "health"]}
        periodSeconds: 2
        timeoutSeconds: 10
        failureThreshold: 30
      livenessProbe:
        exec: {command: ["tiebeam", "health"]}
        timeoutSeconds: 10
      resources:
        requests: {cpu: "1", memory: 1Gi}
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
      volumeMounts:
        - {name: token, mountPath: /run/tiebeam, readOnly: true}
        - {name: spill, mountPath: /tmp}
        - {name: data, mountPath: /data}
  containers:
    - name: taskmanager
      image: flink:1.20
      args: ["taskmanager"]
      env:
        - name: FLINK_PROPERTIES
          value: |
            jobmanager.rpc.address: flink-jobmanager
            taskmanager.numberOfTaskSlots: 2
            taskmanager.memory.process.size: 4g
            taskmanager.memory.task.off-heap.size: 512m
      # Workers get a job's plugins from Flink, which reads them where the job server put them.
      volumeMounts:
        - {name: data, mountPath: /tmp/beam-artifact-staging, subPath: artifacts, readOnly: true}
  volumes:
    - {name: token, secret: {secretName: tiebeam-pool}}
    - {name: spill, emptyDir: {}}
    - {name: data, persistentVolumeClaim: {claimName: data}}
