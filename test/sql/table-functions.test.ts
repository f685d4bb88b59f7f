import { expect, test } from 'vitest';
import { analyze, cases, codesOf, edgesOf } from './support.js';

const MODELS = `
  CREATE MODEL d.line OPTIONS (model_type = 'linear_reg', input_label_cols = ['b']) AS SELECT a, b FROM t;
  CREATE MODEL d.scaled TRANSFORM (ML.STANDARD_SCALER(a) OVER () AS z, b AS label)
    OPTIONS (model_type = 'logistic_reg', num_trials = 5) AS SELECT * FROM t;
  CREATE MODEL d.clusters OPTIONS (model_type = 'kmeans') AS SELECT a FROM t;
  CREATE MODEL d.series OPTIONS (model_type = 'arima_plus', time_series_id_col = 'id',
    time_series_timestamp_col = 'a', time_series_data_col = 'b') AS SELECT * FROM t;
  CREATE MODEL d.embedder REMOTE WITH CONNECTION DEFAULT OPTIONS (endpoint = 'text-embedding-005');`;

test.each(cases`
SELECT * EXCEPT (predicted_label_probs) FROM ML.PREDICT(MODEL d.scaled, (SELECT id, a FROM t)) ==> t.a>predicted_label t.id>id t.a>a
SELECT z, id FROM ML.TRANSFORM(MODEL d.scaled, TABLE t) ==> t.a>z t.id>id
SELECT * FROM ML.TRANSFORM(MODEL d.scaled, TABLE t) ==> t.a>z t.b>label !UNKNOWN_SCHEMA
SELECT r2_score FROM ML.EVALUATE(MODEL d.line, TABLE t) ==> t.a>r2_score t.b>r2_score
SELECT trial_id, roc_auc FROM ML.EVALUATE(MODEL d.scaled) ==> scaled.a>roc_auc scaled.b>roc_auc
SELECT id, forecast_timestamp AS day, forecast_value AS n FROM ML.FORECAST(MODEL d.series, STRUCT(7 AS horizon))
  ==> series.id>id series.a>day series.b>n
SELECT n FROM ML.FORECAST(MODEL d.elsewhere) ==> !OPAQUE_ROUTINE
SELECT is_anomaly, b FROM ML.DETECT_ANOMALIES(MODEL d.clusters, STRUCT(0.1 AS contamination), TABLE t) ==> t.a>is_anomaly t.b>b
SELECT is_anomaly, lower_bound, note FROM ML.DETECT_ANOMALIES(MODEL d.series, STRUCT(0.9 AS anomaly_prob_threshold), TABLE fresh)
  ==> fresh.b>is_anomaly series.b>lower_bound fresh.note>note
SELECT * FROM ML.GENERATE_TEXT(MODEL d.llm, (SELECT a AS prompt FROM t))
  ==> t.a>ml_generate_text_result t.a>ml_generate_text_status t.a>prompt
SELECT ml_generate_text_llm_result AS x, ml_generate_text_rai_result AS y, note
  FROM ML.GENERATE_TEXT(MODEL d.llm, TABLE fresh, STRUCT(TRUE AS flatten_json_output)) ==> fresh.prompt>x fresh.prompt>y fresh.note>note
SELECT x FROM ML.GENERATE_TEXT(MODEL d.llm, TABLE fresh, STRUCT('Describe' AS prompt)) ==> !OPAQUE_ROUTINE !AMBIGUOUS_COLUMN
SELECT * EXCEPT (content, ml_generate_embedding_status) FROM ML.GENERATE_EMBEDDING(MODEL d.embedder, (SELECT id, a AS content FROM t))
  ==> t.a>ml_generate_embedding_result t.a>ml_generate_embedding_statistics t.id>id
SELECT * EXCEPT (content, ml_generate_embedding_status) FROM ML.GENERATE_EMBEDDING(MODEL d.elsewhere, (SELECT a AS content FROM t))
  ==> t.a>ml_generate_embedding_result !UNKNOWN_SCHEMA
SELECT distance FROM VECTOR_SEARCH(TABLE t, 'a', TABLE fresh, distance_type => 'COSINE') ==> t.a>distance fresh.a>distance
SELECT distance FROM VECTOR_SEARCH(TABLE t, 'a', TABLE u, top_k => 2, query_column_to_search => 'd') ==> t.a>distance u.d>distance
SELECT base.id, distance FROM VECTOR_SEARCH(TABLE t, 'a', query_value => [1.0]) ==> t.id>id t.a>distance
CREATE TABLE FUNCTION d.f(given TABLE<b INT64>) AS SELECT * FROM given; SELECT * FROM d.f(TABLE t) ==> t.b>b`)(
  '$sql',
  ({ sql, edges, problems }) => {
    const lineage = analyze(MODELS + sql);
    const intoOutput = edgesOf(lineage).filter((edge) => !edge.includes(':'));
    expect([intoOutput, codesOf(lineage)]).toEqual([edges, problems]);
  },
);
