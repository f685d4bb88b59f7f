{{- $ports := include "tributary.ports" . | fromJson }}
{{- $checksum := include "tributary.files" . | sha256sum }}
{{- range $name, $role := include "tributary.roles" . | fromJson }}
{{- $this := dict "root" $ "component" $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "tributary.metadata" $this | nindent 2 }}
spec:
  {{- if not $role.scaledOn }}
  replicas: {{ int $role.replicas }}
  {{- end }}
  # A pod that cannot start, as with a wrong configuration, replaces none that runs.
  strategy:
    type: RollingUpdate
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  selector:
    matchLabels: {{- include "tributary.roleSelector" $this | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "tributary.roleSelector" $this | fromYaml) $role.podLabels | toYaml | nindent 8 }}
      annotations: {{- merge (dict "checksum/config" $checksum) $role.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "tributary.serviceAccount" $ | quote }}
      automountServiceAccountToken: false
      # A Service named kafka would otherwise set variables such as KAFKA_PORT, which the configuration may read.
      enableServiceLinks: false
      # Tributary stops within 20 seconds, after the 5 of preStop.
      terminationGracePeriodSeconds: 30
      securityContext: {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      containers:
        - name: tributary
          image: {{ include "tributary.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [serve, --roles, {{ $name }}]
          {{- with $.Values.secrets.env }}
          envFrom:
            {{- range . }}
            - secretRef: { name: {{ quote . }} }
            {{- end }}
          {{- end }}
          env:
            - name: TRIBUTARY_CONFIG
              value: /etc/tributary/config/tributary.yaml
            - name: LISTEN_HOST
              value: {{ quote $.Values.listenHost }}
            {{- with $.Values.env }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: monitoring, containerPort: {{ int $ports.monitoring }} }
            {{- if $role.service }}
            - { name: http, containerPort: {{ get $ports $name | int }} }
            {{- end }}
          startupProbe:
            httpGet: { path: /livez, port: monitoring }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # A large event or script can keep the process busy for a while.
          livenessProbe:
            httpGet: { path: /livez, port: monitoring }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: monitoring }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          {{- if $role.service }}
          # Requests keep coming until every proxy has heard that the pod is leaving.
          lifecycle:
            preStop:
              sleep: { seconds: 5 }
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{- toYaml $role.resources | nindent 12 }}
          securityContext: {{- toYaml $.Values.securityContext | nindent 12 }}
          volumeMounts:
            - { name: config, mountPath: /etc/tributary/config, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- range $index, $secret := $.Values.secrets.files }}
            - { name: secret-{{ $index }}, mountPath: /etc/tributary/secrets/{{ $secret }}, readOnly: true }
            {{- end }}
      volumes:
        - name: config
          configMap: { name: {{ include "tributary.fullname" $ | quote }} }
        - name: tmp
          emptyDir: { sizeLimit: 8Gi }
        {{- range $index, $secret := $.Values.secrets.files }}
        - name: secret-{{ $index }}
          secret: { secretName: {{ quote $secret }}, defaultMode: 288 } # 0440, for the fsGroup
        {{- end }}
      {{- range $key, $value := pick $role "nodeSelector" "tolerations" "affinity" "priorityClassName" "topologySpreadConstraints" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not $role.topologySpreadConstraints }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "tributary.roleSelector" $this | nindent 14 }}
      {{- end }}
{{- end }}
