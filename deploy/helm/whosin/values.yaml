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
  # What a mesh needs. It is allowed only with tls.enabled=false, and suits Istio and Linkerd.
  mesh:
    # Ports through which proxies reach one another. Each opens to those who may call the pod.
    tunnelPorts: [15008, 4143]
    # Ports on which a proxy serves metrics. They open to the scrapers.
    metricsPorts: [15020, 4191]
    # Rules for every proxy's way to the control plane.
    egress:
      - to:
          - namespaceSelector:
              matchExpressions:
                - {key: kubernetes.io/metadata.name, operator: In, values: [istio-system, linkerd]}

# What each service has, unless `services` says otherwise.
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
  # Cores follow the CPU limit or, if that is set to null, the request. Detection, recognition and
  # clothing run a process of about 150Mi for each.
  resources:
    requests: {cpu: 1, memory: 768Mi}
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
  # Rules to add to the service's network policy.
  extraIngress: []
  extraEgress: []

services:
  library:
    # Each replica opens up to 16 connections to PostgreSQL, and each of `jobs` up to 10. With the
    # replica that an upgrade adds, three of each fit the default max_connections of 100.
    autoscaling: {maxReplicas: 3}
    resources:
      requests: {memory: 1Gi}
      limits: {memory: 4Gi}
  # Settling, queued photos and upgrades. These pods take the library's settings, and then these.
  jobs:
    autoscaling:
      minReplicas: 1
      maxReplicas: 3
      # Stale segments and queued photos for each replica. It counts where the cluster has an
      # external metrics API, whose adapter must then offer max(whosin_backlog); if it does not, set
      # this to 0. They scale on CPU too, which a backlog fills.
      targetBacklog: 20
  detection:
    resources:
      limits: {memory: 3Gi}
  recognition: {}
  clothing:
    resources:
      requests: {cpu: 250m, memory: 512Mi}
  fusion:
    resources:
      requests: {cpu: 250m, memory: 256Mi}
