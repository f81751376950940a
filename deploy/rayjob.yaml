# A sweep on Kubernetes, through the KubeRay operator, version 1.5.1 or later.
# Replace the image, its version of Ray and the bucket, then:
#   kubectl create configmap study --from-file=study.toml
#   kubectl create secret generic s3-keys --from-env-file=aws.env
#   kubectl apply -f rayjob.yaml
# The image needs influence-sweep and ray[default]. Give it a tag that never moves, because the
# driver refuses a node with other libraries. Name a large graph by `url` in the config.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: sweep
spec:
  entrypoint: sweep run /study/study.toml --out s3://my-bucket/study
  backoffLimit: 2  # A retry resumes from the bucket.
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    enableInTreeAutoscaling: true
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"  # The head is for the driver. Keep it off pre-emptible nodes.
      template:
        spec:
          containers:
            - name: head
              image: my-registry/influence-sweep:study-1
              envFrom:
                - secretRef: { name: s3-keys }
              resources:
                limits: { cpu: "2", memory: 8Gi }
              volumeMounts:
                - { name: study, mountPath: /study }
          volumes:
            - name: study
              configMap: { name: study }
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 0
        maxReplicas: 8
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: my-registry/influence-sweep:study-1
                resources:
                  limits: { cpu: "16", memory: 32Gi }
