# docs/deploy.md walks through these.
image: ttfleet:0.1.0 # built from deploy/Dockerfile, and pushed where the cluster can pull it
imagePullSecrets: []

coordinator:
  enabled: true # false installs agents alone, which dial the address in their invites
  # This Secret is its environment: TTFLEET_TOKEN, and any keys that --allow-key names.
  secret: ttfleet
  flags: [] # more flags of `ttfleet serve`
  schedules: [] # specs, each with a `name` and a `schedule`
  storage: 10Gi # for the store and the fleet folder
  storageClass: null
  serviceType: ClusterIP # of the agents' port; LoadBalancer lets in those of other clusters
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {cpu: "2", memory: 1Gi}
  nodeSelector: {}
  tolerations: []

# Each region may set any key of `agents` for itself:
#   eu-west: {invite: paris, replicas: 2, nodeSelector: {topology.kubernetes.io/region: eu-west-3}}
regions: {}

agents:
  invite: null # the name of a Secret whose key `invite` holds one
  replicas: 1
  flags: [] # more flags of `ttfleet-agent`, such as [--workers, auto] for each core of its limit
  storage: 1Gi # for the spool; with "" it goes when its pod does
  storageClass: null
  resources: # the limit leaves room, since a throttled agent starts requests late
    requests: {cpu: "1", memory: 128Mi}
    limits: {cpu: "2", memory: 512Mi}
  nodeSelector: {}
  tolerations: []
