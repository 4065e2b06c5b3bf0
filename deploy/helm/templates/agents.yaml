{{- if not (or .Values.coordinator.enabled .Values.regions) }}
{{- fail "there is nothing to install: give `regions`, or enable the coordinator" }}
{{- end }}
{{- range $region, $own := .Values.regions }}
{{- with mergeOverwrite (deepCopy $.Values.agents) (default dict $own) }}
{{- $name := printf "%s-%s" $.Release.Name $region }}
{{- $shared := dict "values" $.Values "part" . }}
{{- $labels := dict "app.kubernetes.io/name" "ttfleet" "app.kubernetes.io/instance" $.Release.Name "app.kubernetes.io/component" "agent" "ttfleet/region" $region | toJson }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  serviceName: {{ $name }}
  replicas: {{ .replicas }}
  podManagementPolicy: Parallel
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata:
      labels: {{ $labels }}
    spec:
      {{- include "ttfleet.pod" $shared | nindent 6 }}
      containers:
        - name: agent
          {{- include "ttfleet.container" $shared | nindent 10 }}
          command: [ttfleet-agent, /etc/ttfleet/invite, --state, /data/spool, --status-file, /tmp/status]
          args:
            {{- range .flags }}
            - {{ quote . }}
            {{- end }}
          # It is ready while it has its coordinator. Losing that is no reason to restart it.
          readinessProbe: {exec: {command: [grep, -qx, joined, /tmp/status]}, timeoutSeconds: 5}
          livenessProbe: {exec: {command: [sh, -c, "find /tmp/status -mmin -1 | grep -q ."]}, timeoutSeconds: 5}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: invite, mountPath: /etc/ttfleet, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {medium: Memory}}
        - name: invite
          secret:
            secretName: {{ required (printf "regions.%s.invite must name a Secret" $region) .invite | quote }}
            items: [{key: invite, path: invite}]
        {{- if not .storage }}
        - {name: data, emptyDir: {}}
        {{- end }}
  {{- if .storage }}
  {{- include "ttfleet.claim" . | nindent 2 }}
  {{- end }}
{{- end }}
{{- end }}
