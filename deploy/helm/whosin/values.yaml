image:
  # Required: where you pushed the image.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

database:
  # Required: a Secret whose `key` holds postgresql://USER:PASSWORD@HOST/NAME.
  secret: ""
  key: url

keys:
  # A Secret with `admin-key` and `worker-secret`, of 32 characters or more. By default one is made.
  secret: ""

tls:
  # Turn this off only where a mesh encrypts.
  enabled: true
  # Secrets with tls.crt and tls.key, and for the workers ca.crt. By default they are made.
  librarySecret: ""
  workersSecret: ""

# Host names by which clients reach the library, besides those of its Services.
names: []
# Websites whose pages may call the HTTP port.
origins: []
# Set these to accept tokens that your platform signs.
platformTokens:
  jwksUrl: ""
  issuer: ""
  audience: whosin
# Limits for each library, such as max_photos: 50000.
quota: {}

crops:
  # s3://BUCKET/PREFIX. By default crops stay in the database.
  url: ""
  # A Secret of AWS_* variables.
  secret: ""

models:
  # `hub` downloads them at each start; `volume` mounts the one below; `image` has them built in.
  source: hub
  # Any volume's source, such as persistentVolumeClaim: {claimName: models}.
  volume: {}
  # The path of your own recogniser's manifest. The models' folder is /models.
  recogniser: ""
  # Manifests, or `sface`, to offer beside it during an upgrade.
  otherRecognisers: []

gpu:
  # Which of detection and recognition get one.
  services: []
  # The tag of an image built with GPU=true; by default, the usual tag with -gpu after it.
  tag: ""
  provider: CUDAExecutionProvider
  resource: nvidia.com/gpu
  runtimeClassName: ""

telemetry:
  logFormat: json
  # Where traces go by OTLP over gRPC, such as http://collector.monitoring:4317.
  otlpEndpoint: ""

# The address on which pods listen. A cluster without IPv4 needs "::".
host: 0.0.0.0

service:
  type: ClusterIP
  annotations: {}

# For the library's, such as those that give it a role at your cloud's storage.
serviceAccount:
  annotations: {}

networkPolicy:
  enabled: true
  # Who may call the library. By default, the pods of its own namespace.
  clients:
    - podSelector: {}
  # Who may read metrics. By default, any pod.
  scrapers:
    - namespaceSelector: {}
  # Rules for the library's way to the database, storage, API server, JWKS and collector.
  # With none it may reach anything, since the chart does not know where those are.
  libraryEgress: []

# What each of the five services has, unless `services` says otherwise.
defaults:
  autoscaling:
    enabled: true
    minReplicas: 2
    maxReplicas: 10
    # Per cent of the CPU request.
    targetCpu: 70
  # With autoscaling off.
  replicas: 2
  maxUnavailable: 1
  # Threads follow the CPU limit or, if that is set to null, the request.
  resources:
    requests: {cpu: 1, memory: 512Mi}
    limits: {cpu: 2, memory: 2Gi}
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

services:
  library:
    resources:
      requests: {memory: 1Gi}
      limits: {memory: 4Gi}
  detection:
    resources:
      limits: {memory: 3Gi}
  recognition: {}
  clothing:
    resources:
      requests: {cpu: 250m, memory: 256Mi}
  fusion:
    resources:
      requests: {cpu: 250m, memory: 256Mi}
