{{/* What every pod has. It takes the chart's values, and the settings of its part. */}}
{{- define "ttfleet.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
imagePullSecrets: {{ toJson .values.imagePullSecrets }}
nodeSelector: {{ toJson .part.nodeSelector }}
tolerations: {{ toJson .part.tolerations }}
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* What every container has. It takes the same. */}}
{{- define "ttfleet.container" -}}
image: {{ quote .values.image }}
resources: {{ toJson .part.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* The volume at /data. It takes the settings of its part. */}}
{{- define "ttfleet.claim" -}}
volumeClaimTemplates:
  - metadata: {name: data}
    spec:
      accessModes: [ReadWriteOnce]
      resources: {requests: {storage: {{ quote .storage }}}}
      {{- with .storageClass }}
      storageClassName: {{ quote . }}
      {{- end }}
{{- end }}
