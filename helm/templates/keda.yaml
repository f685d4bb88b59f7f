{{- if .Values.keda.enabled }}
{{- $keda := .Values.keda }}
{{- $connection := include "tributary.kedaConnection" . | fromJson }}
{{- $usesRole := and $connection.awsRegion (not ($keda.credentials).awsAccessKeyID) }}
{{- if or $keda.credentials $usesRole }}
apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata: {{- include "tributary.metadata" (dict "root" $) | nindent 2 }}
spec:
  {{- if $usesRole }}
  # KEDA assumes the role that Tributary is told to, or else that of the pods' service account.
  {{- with dig "kafka" "sasl" "aws" "roleArn" "" .Values.config }}
  podIdentity: { provider: aws, roleArn: {{ include "tributary.literal" (list . "kafka.sasl.aws.roleArn") | quote }} }
  {{- else }}
  podIdentity: { provider: aws, identityOwner: workload }
  {{- end }}
  {{- end }}
  {{- with $keda.credentials }}
  secretTargetRef:
    {{- range $parameter, $secret := . }}
    - { parameter: {{ $parameter }}, name: {{ quote $secret.name }}, key: {{ quote $secret.key }} }
    {{- end }}
  {{- end }}
{{- end }}
{{- range $name, $role := include "tributary.roles" . | fromJson }}
{{- if $role.scaledOn }}
{{- $this := dict "root" $ "component" $name "role" $role }}
{{- /* Lag that does not move is an outage, in which more replicas would only wait too. */}}
{{- $policy := dict "lagThreshold" (int $role.lagThreshold | toString) "offsetResetPolicy" "earliest" "excludePersistentLag" "true" }}
---
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {{- include "tributary.metadata" $this | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ printf "%s-%s" (include "tributary.fullname" $) $name | quote }}
  # Never none: schedules, run windows and reconciles are timers, which make no lag.
  minReplicaCount: {{ int $role.replicas }}
  maxReplicaCount: {{ include "tributary.maxReplicas" $this }}
  advanced:
    horizontalPodAutoscalerConfig:
      # KEDA's own name for it is longer, and may pass the limit.
      name: {{ printf "%s-%s" (include "tributary.fullname" $) $name | quote }}
      behavior:
        scaleDown:
          stabilizationWindowSeconds: {{ int $keda.scaleDownAfterSeconds }}
  triggers:
    {{- range $role.scaledOn }}
    - type: kafka
      metadata: {{- merge . $keda.metadata $connection $policy | toYaml | nindent 8 }}
      {{- if or $keda.credentials $usesRole }}
      authenticationRef:
        name: {{ include "tributary.fullname" $ | quote }}
      {{- end }}
    {{- end }}
{{- end }}
{{- end }}
{{- end }}
