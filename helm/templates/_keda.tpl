{{/* Takes a value of `config` and its key. Only a pod knows what a variable holds. */}}
{{- define "tributary.literal" -}}
{{- $value := toString (first .) -}}
{{- if contains "${" $value -}}
  {{- fail (printf "With keda.enabled, config.%s must be written out: KEDA cannot read %s" (last .) $value) -}}
{{- end -}}
{{- $value -}}
{{- end }}

{{/* Gives nothing for a dry run. Takes `root` and `job`. */}}
{{- define "tributary.isLive" -}}
{{- $rules := .job.configuration -}}
{{- if kindIs "string" $rules -}}
  {{- $text := get .root.Values.files (trimPrefix "./" $rules) -}}
  {{- $rules = fromYaml $text -}}
  {{- if or (not $text) $rules.Error -}}
    {{- fail (printf "With keda.enabled, the configuration of the job %s must be inline, or YAML or JSON under files" .job.name) -}}
  {{- end -}}
{{- end -}}
{{- $dryRun := ($rules.outputOptions | default dict).dryRun -}}
{{- if eq (include "tributary.literal" (list $dryRun "jobs[].configuration.outputOptions.dryRun")) "false" }}true{{ end -}}
{{- end }}

{{/*
Each consumer group of a role with each topic that it reads. Takes `root` and `component`.
stages.json is generated from what the engine, the sources and the sinks declare.
*/}}
{{- define "tributary.hops" -}}
{{- $config := .root.Values.config -}}
{{- $declared := .root.Files.Get "stages.json" | fromJson -}}
{{- $prefix := include "tributary.literal" (list (dig "kafka" "prefix" "tributary" $config) "kafka.prefix") -}}
{{- $hops := list -}}
{{- /* Each has `stages`, and the `entry` whose name ends the names of their groups, if one does. */ -}}
{{- $users := list (dict "stages" $declared.engine) -}}

{{- range $source := $declared.sources -}}
  {{- $users = append $users $source -}}
  {{- range $job := eq $.component "normalize" | ternary $config.jobs list -}}
    {{- if eq (include "tributary.literal" (list $job.type "jobs[].type")) $source.type -}}
      {{- $stage := include "tributary.isLive" (dict "root" $.root "job" $job) | empty | ternary "dry-run" "normalize" -}}
      {{- $group := printf "%s.%s.%s" $prefix $stage (include "tributary.literal" (list $job.name "jobs[].name")) -}}
      {{- range prepend ($job.topics | default list | uniq) (printf "%s.%s" $prefix $source.input) -}}
        {{- $hops = append $hops (dict "consumerGroup" $group "topic" (include "tributary.literal" (list . "jobs[].topics"))) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}

{{- $live := list -}}
{{- range eq .component "export" | ternary $config.jobs list -}}
  {{- if include "tributary.isLive" (dict "root" $.root "job" .) }}{{ $live = append $live .name }}{{ end -}}
{{- end -}}
{{- $defaultTypes := dict -}}
{{- range $sink := $declared.sinks -}}
  {{- $defaultTypes = merge $defaultTypes (dict $sink.section $sink.type) -}}
  {{- $entries := list -}}
  {{- range get $config $sink.section | default list -}}
    {{- if eq (.type | default (get $defaultTypes $sink.section)) $sink.type }}{{ $entries = append $entries . }}{{ end -}}
  {{- end -}}
  {{- range $entry := $entries -}}
    {{- /* A destination that no live job feeds has no consumer, and an only connection gives its groups no suffix. */ -}}
    {{- $isConnection := eq $sink.section "connections" -}}
    {{- $isFed := $isConnection -}}
    {{- range $entry.jobs | default $live }}{{ $isFed = or $isFed (has . $live) }}{{ end -}}
    {{- $named := and $isConnection (eq (len $entries) 1) | ternary dict $entry -}}
    {{- if $isFed }}{{ $users = append $users (dict "stages" $sink.stages "section" $sink.section "entry" $named) }}{{ end -}}
  {{- end -}}
{{- end -}}

{{- range $user := $users -}}
  {{- range $stage := $user.stages -}}
    {{- if eq $stage.role $.component -}}
      {{- $group := printf "%s.%s" $prefix $stage.name -}}
      {{- with $user.entry -}}
        {{- $group = printf "%s.%s" $group (include "tributary.literal" (list .name (printf "%s[].name" $user.section))) -}}
      {{- end -}}
      {{- range $stage.topics -}}
        {{- $hops = append $hops (dict "consumerGroup" $group "topic" (printf "%s.%s" $prefix .)) -}}
      {{- end -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- toJson $hops -}}
{{- end }}

{{/* How KEDA reaches the brokers. It fails if Tributary logs in with something that KEDA is not given. */}}
{{- define "tributary.kedaConnection" -}}
{{- $kafka := .Values.config.kafka | default dict -}}
{{- $given := .Values.keda.metadata -}}
{{- $connection := dict -}}
{{- $needs := list -}}
{{- if not (or $given.bootstrapServers $given.bootstrapServersFromEnv) -}}
  {{- $brokers := join "," $kafka.brokers | nospace -}}
  {{- $_ := set $connection "bootstrapServers" (include "tributary.literal" (list $brokers "kafka.brokers (or keda.metadata.bootstrapServers)")) -}}
{{- end -}}
{{- if kindIs "map" $kafka.tls -}}
  {{- $_ := set $connection "tls" "enable" -}}
  {{- range $key, $parameter := dict "ca" "ca" "certificate" "cert" "key" "key" "passphrase" "keyPassword" -}}
    {{- if get $kafka.tls $key }}{{ $needs = append $needs $parameter }}{{ end -}}
  {{- end -}}
{{- else if and (not $given.tls) (eq (include "tributary.literal" (list $kafka.tls "kafka.tls")) "true") -}}
  {{- $_ := set $connection "tls" "enable" -}}
{{- end -}}
{{- if eq (dig "sasl" "mechanism" "" $kafka) "AWS_MSK_IAM" -}}
  {{- $inName := regexFind "[a-z0-9-]+\\.amazonaws\\.com" (join "," $kafka.brokers) | trimSuffix ".amazonaws.com" -}}
  {{- $region := $given.awsRegion | default (dig "sasl" "aws" "region" $inName $kafka) -}}
  {{- $region = required "With keda.enabled, config.kafka.sasl.aws.region is required" $region -}}
  {{- $_ := set $connection "awsRegion" (include "tributary.literal" (list $region "kafka.sasl.aws.region")) -}}
  {{- $connection = merge $connection (dict "tls" "enable" "sasl" "oauthbearer" "saslTokenProvider" "aws_msk_iam") -}}
{{- else if $kafka.sasl -}}
  {{- $mechanisms := dict "PLAIN" "plaintext" "SCRAM-SHA-256" "scram_sha256" "SCRAM-SHA-512" "scram_sha512" "OAUTHBEARER" "oauthbearer" -}}
  {{- $_ := set $connection "sasl" (get $mechanisms (include "tributary.literal" (list $kafka.sasl.mechanism "kafka.sasl.mechanism"))) -}}
  {{- $needs = concat $needs (list "username" "password") -}}
  {{- with $kafka.sasl.oauth2 -}}
    {{- $needs = append $needs "oauthTokenEndpointUri" -}}
    {{- if .scope }}{{ $needs = append $needs "scopes" }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- $missing := list -}}
{{- range $needs }}{{ if not (hasKey $.Values.keda.credentials .) }}{{ $missing = append $missing . }}{{ end }}{{ end -}}
{{- with $missing -}}
  {{- fail (printf "To reach the brokers of config.kafka, keda.credentials needs %s" (join ", " .)) -}}
{{- end -}}
{{- toJson $connection -}}
{{- end }}

{{/* Takes `root`, `component` and `role`. Only normalize reads topics that may have more partitions than ours. */}}
{{- define "tributary.maxReplicas" -}}
{{- $partitions := dig "kafka" "partitions" 6 .root.Values.config | int -}}
{{- $most := $partitions -}}
{{- /* Each replica runs BigQuery jobs of its own, which cost money, and a batch that is being gathered looks like lag. */ -}}
{{- range .root.Values.config.destinations -}}
  {{- if and (eq $.component "export") (eq .type "BIGQUERY") }}{{ $most = $.role.replicas }}{{ end -}}
{{- end -}}
{{- $most = .role.maxReplicas | default $most | int -}}
{{- if ne .component "normalize" }}{{ $most = min $most $partitions }}{{ end -}}
{{- if gt (int .role.replicas) (int $most) -}}
  {{- fail (printf "roles.%s has %d replicas, but its maxReplicas and config.kafka.partitions allow %d" .component (int .role.replicas) $most) -}}
{{- end -}}
{{- $most -}}
{{- end }}
