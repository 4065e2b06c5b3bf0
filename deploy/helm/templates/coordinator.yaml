{{- with .Values.coordinator }}
{{- if .enabled }}
{{- $name := $.Release.Name }}
{{- $shared := dict "values" $.Values "part" . }}
{{- $labels := dict "app.kubernetes.io/name" "ttfleet" "app.kubernetes.io/instance" $name "app.kubernetes.io/component" "coordinator" | toJson }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  serviceName: {{ $name }}
  selector: {matchLabels: {{ $labels }}}
  template:
    metadata:
      labels: {{ $labels }}
      annotations: {checksum/schedules: {{ toJson .schedules | sha256sum | quote }}}
    spec:
      {{- include "ttfleet.pod" $shared | nindent 6 }}
      initContainers:
        - name: fleet
          {{- include "ttfleet.container" $shared | nindent 10 }}
          command: [ttfleet, fleet, init, --if-missing, --fleet, /data/fleet]
          volumeMounts: [{name: data, mountPath: /data}]
      containers:
        - name: coordinator
          {{- include "ttfleet.container" $shared | nindent 10 }}
          command: [ttfleet, serve, --listen, ":7400", --http, ":7401", --fleet, /data/fleet, --db, /data/ttfleet.db]
          args:
            {{- range $index, $_ := .schedules }}
            - /etc/ttfleet/schedule-{{ $index }}.json
            {{- end }}
            {{- range .flags }}
            - {{ quote . }}
            {{- end }}
          envFrom: [{secretRef: {name: {{ quote .secret }}}}]
          env: [{name: TTFLEET_URL, value: "http://127.0.0.1:7401"}] # for `kubectl exec`
          ports:
            - {name: agents, containerPort: 7400}
            - {name: http, containerPort: 7401}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 300}
          readinessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5, failureThreshold: 6}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: schedules, mountPath: /etc/ttfleet, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: schedules, configMap: {name: {{ $name }}}}
  {{- include "ttfleet.claim" . | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
data:
  {{- range $index, $schedule := .schedules }}
  {{- $_ := required "each of coordinator.schedules needs a name" .name }}
  schedule-{{ $index }}.json: {{ toJson $schedule | quote }}
  {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{ $labels }}
spec:
  selector: {{ $labels }}
  ports: [{name: http, port: 7401}]
---
# Apart from the API, which is plain HTTP, so that only this one need be public.
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}-agents
  labels: {{ $labels }}
spec:
  type: {{ .serviceType }}
  selector: {{ $labels }}
  ports: [{name: agents, port: 7400}]
{{- end }}
{{- end }}
