# promtool test rules deploy/prometheus/alerts.test.yml
# In most tests model 0 is at fault, and the others come close and must stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'up{job="perceptrond", instance="gone"}', values: 1x4 0x10}
      - {series: 'up{job="perceptrond", instance="restarted"}', values: 1x8 0x2 1x4}
      - {series: 'up{job="other", instance="gone"}', values: 0x15}
    promql_expr_test:
      - expr: &firing_anywhere count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 9m
      - expr: *firing_anywhere
        eval_time: 11m
        exp_samples: [{labels: '{alertname="PerceptrondDown", instance="gone"}', value: 1}]

  - name: no target at all
    interval: 1m
    promql_expr_test:
      - expr: *firing_anywhere
        eval_time: 6m
        exp_samples: [{labels: '{alertname="PerceptrondDown"}', value: 1}]

  - name: broker down
    interval: 1m
    input_series:
      - &up {series: 'up{job="perceptrond"}', values: 1x70}
      - {series: 'perceptrond_broker_up{job="p", instance="a"}', values: 0x30}
      - {series: 'perceptrond_broker_up{job="p", instance="b"}', values: 1x9 0x20}
      - {series: 'perceptrond_model_owned{job="p", model="0"}', values: 1x9 0x20}
    promql_expr_test:
      - expr: &firing count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 14m
      - expr: *firing
        eval_time: 25m
        exp_samples: [{labels: '{alertname="PerceptrondBrokerDown"}', value: 1}]

  - name: unowned
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_broker_up{job="p"}', values: 1x20}
      - {series: 'perceptrond_model_owned{job="p", instance="a", model="0"}', values: 0x20}
      - {series: 'perceptrond_model_owned{job="p", instance="a", model="1"}', values: 0x20}
      - {series: 'perceptrond_model_owned{job="p", instance="b", model="1"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples: [{labels: '{alertname="PerceptrondUnowned", model="0"}', value: 1}]

  - name: registry down (1 waits briefly)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_schema_registry_waiting{job="p", model="0"}', values: 1x10}
      - {series: 'perceptrond_schema_registry_waiting{job="p", model="1"}', values: 0x5 1x4}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="PerceptrondRegistryDown", model="0"}', value: 1}]

  - name: stuck (1 is idle, 2 is catching up, 3's loop has stopped)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_consumer_lag_records{job="p", model="0"}', values: 5+5x20}
      - {series: 'perceptrond_records_total{job="p", model="0"}', values: 70x20}
      - {series: 'perceptrond_consumer_lag_records{job="p", model="1"}', values: 0x20}
      - {series: 'perceptrond_records_total{job="p", model="1"}', values: 70x20}
      - {series: 'perceptrond_consumer_lag_records{job="p", model="2"}', values: 9000x20}
      - {series: 'perceptrond_records_total{job="p", model="2"}', values: 0+70x20}
      - {series: 'perceptrond_model_owned{job="p", instance="a", model="2"}', values: 1x20}
      - {series: 'perceptrond_last_turn_age_seconds{job="p", instance="a"}', values: 1x20}
      - {series: 'perceptrond_model_owned{job="p", instance="b", model="3"}', values: 1x20}
      - {series: 'perceptrond_last_turn_age_seconds{job="p", instance="b"}', values: 0+60x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="PerceptrondStuck", model="0"}', value: 1}
          - {labels: '{alertname="PerceptrondStuck", model="3"}', value: 1}

  - name: not committing (1 is idle, 2 commits every 10 minutes, 3 never has)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_records_total{job="p", model="0"}', values: 0+70x30}
      - {series: 'perceptrond_last_commit_timestamp_seconds{job="p", model="0"}', values: 0x30}
      - {series: 'perceptrond_records_total{job="p", model="1"}', values: 70x30}
      - {series: 'perceptrond_last_commit_timestamp_seconds{job="p", model="1"}', values: 0x30}
      - {series: 'perceptrond_records_total{job="p", model="2"}', values: 0+70x30}
      - {series: 'perceptrond_last_commit_timestamp_seconds{job="p", model="2"}', values: 0x9 600x9 1200x9}
      - {series: 'perceptrond_records_total{job="p", model="3"}', values: 0+70x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="PerceptrondNotCommitting", model="0"}', value: 1}
          - {labels: '{alertname="PerceptrondNotCommitting", model="3"}', value: 1}

  - name: lost records (for an hour)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_data_losses_total{job="p", model="0"}', values: 1x70}
      - {series: 'perceptrond_data_losses_total{job="p", model="1"}', values: 0x70}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="PerceptrondLostRecords", model="0"}', value: 1}]
      - expr: *firing
        eval_time: 65m

  - name: rejecting (1 rejects few, and skips tombstones)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_records_total{job="p", model="0"}', values: 0+1000x20}
      - {series: 'perceptrond_rejected_total{job="p", model="0", reason="bad_label"}', values: 0+20x20}
      - {series: 'perceptrond_last_commit_timestamp_seconds{job="p", model="0"}', values: 0+60x20}
      - {series: 'perceptrond_records_total{job="p", model="1"}', values: 0+1000x20}
      - {series: 'perceptrond_rejected_total{job="p", model="1", reason="bad_label"}', values: 0+5x20}
      - {series: 'perceptrond_rejected_total{job="p", model="1", reason="tombstone"}', values: 0+500x20}
      - {series: 'perceptrond_rejected_total{job="p", model="1", reason="ignored_event"}', values: 0+300x20}
      - {series: 'perceptrond_last_commit_timestamp_seconds{job="p", model="1"}', values: 0+60x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="PerceptrondRejecting", model="0"}', value: 1}]

  - name: above a bound (for 1 the sharp bound is exactly tight; the others break proofs)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_mistake_ratio{model="0", span="lifetime", predictor="perceptron"}', values: 0.3x5}
      - {series: 'perceptrond_mistake_bound_ratio{model="0", span="lifetime", bound="theorem10"}', values: 0.2x5}
      - {series: 'perceptrond_mistake_ratio{model="1", span="lifetime", predictor="perceptron"}', values: 0.3x5}
      - {series: 'perceptrond_mistake_bound_ratio{model="1", span="lifetime", bound="theorem10"}', values: 0.9x5}
      - {series: 'perceptrond_mistake_bound_ratio{model="1", span="lifetime", bound="sharp"}', values: 0.2999999x5}
      - {series: 'perceptrond_mistake_ratio{model="2", span="recent", predictor="perceptron"}', values: 0.3x5}
      - {series: 'perceptrond_mistake_bound_ratio{model="2", span="recent", bound="sharp"}', values: 0.2x5}
      - {series: 'perceptrond_mistake_ratio{model="3", span="lifetime", predictor="perceptron"}', values: 0.3x5}
      - {series: 'perceptrond_mistake_bound_ratio{model="3", span="lifetime", bound="sharp"}', values: 0.2x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="PerceptrondAboveBound", model="0"}', value: 1}
          - {labels: '{alertname="PerceptrondAboveBound", model="2"}', value: 1}
          - {labels: '{alertname="PerceptrondAboveBound", model="3"}', value: 1}

  - name: drift (a short jump is held; 1 rises less, and 2 doubles a tiny term)
    interval: 1m
    input_series:
      - *up
      - series: perceptrond_mistake_bound_term_ratio{model="0", bound="sharp", term="noise", span="recent"}
        values: 0.1x4 0.4 0.1x30
      - series: perceptrond_mistake_bound_term_ratio{model="0", bound="sharp", term="noise", span="lifetime"}
        values: 0.1x35
      - {series: 'perceptrond_recent_examples{model="0"}', values: 20000x35}
      - series: perceptrond_mistake_bound_term_ratio{model="1", bound="sharp", term="noise", span="recent"}
        values: 0.19x35
      - series: perceptrond_mistake_bound_term_ratio{model="1", bound="sharp", term="noise", span="lifetime"}
        values: 0.1x35
      - {series: 'perceptrond_recent_examples{model="1"}', values: 20000x35}
      - series: perceptrond_mistake_bound_term_ratio{model="2", bound="sharp", term="noise", span="recent"}
        values: 0.001x35
      - series: perceptrond_mistake_bound_term_ratio{model="2", bound="sharp", term="noise", span="lifetime"}
        values: 0.0001x35
      - {series: 'perceptrond_recent_examples{model="2"}', values: 20000x35}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="PerceptrondDrift", model="0"}', value: 1}]
      - expr: *firing
        eval_time: 25m

  - name: no better than guessing (1 still ranks well, 2 has too few positives, 3 has many classes, 4 does harm)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_log_loss_skill{model="0", span="recent"}', values: 0.01x15}
      - {series: 'perceptrond_auc{model="0", span="recent"}', values: 0.56x15}
      - {series: 'perceptrond_baseline_log_loss{model="0", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="0"}', values: 20000x15}
      - {series: 'perceptrond_log_loss_skill{model="1", span="recent"}', values: 0.01x15}
      - {series: 'perceptrond_auc{model="1", span="recent"}', values: 0.7x15}
      - {series: 'perceptrond_baseline_log_loss{model="1", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="1"}', values: 20000x15}
      - {series: 'perceptrond_log_loss_skill{model="2", span="recent"}', values: 0.01x15}
      - {series: 'perceptrond_auc{model="2", span="recent"}', values: 0.5x15}
      - {series: 'perceptrond_baseline_log_loss{model="2", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="2"}', values: 3000x15}
      - {series: 'perceptrond_log_loss_skill{model="3", span="recent"}', values: 0.01x15}
      - {series: 'perceptrond_baseline_log_loss{model="3", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="3"}', values: 20000x15}
      - {series: 'perceptrond_log_loss_skill{model="4", span="recent"}', values: -0.2x15}
      - {series: 'perceptrond_auc{model="4", span="recent"}', values: 0.8x15}
      - {series: 'perceptrond_baseline_log_loss{model="4", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="4"}', values: 20000x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="PerceptrondWorseThanBaseline", model="0"}', value: 1}
          - {labels: '{alertname="PerceptrondWorseThanBaseline", model="3"}', value: 1}
          - {labels: '{alertname="PerceptrondWorseThanBaseline", model="4"}', value: 1}

  - name: quality fell (1 fell less, and 2 never had much)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_log_loss_skill{model="0", span="recent"}', values: 0.14x15}
      - {series: 'perceptrond_auc{model="0", span="recent"}', values: 0.8x15}
      - {series: 'perceptrond_baseline_log_loss{model="0", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="0"}', values: 20000x15}
      - {series: 'perceptrond_log_loss_skill{model="0", span="lifetime"}', values: 0.3x15}
      - {series: 'perceptrond_log_loss_skill{model="1", span="recent"}', values: 0.16x15}
      - {series: 'perceptrond_auc{model="1", span="recent"}', values: 0.8x15}
      - {series: 'perceptrond_baseline_log_loss{model="1", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="1"}', values: 20000x15}
      - {series: 'perceptrond_log_loss_skill{model="1", span="lifetime"}', values: 0.3x15}
      - {series: 'perceptrond_log_loss_skill{model="2", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_auc{model="2", span="recent"}', values: 0.7x15}
      - {series: 'perceptrond_baseline_log_loss{model="2", span="recent"}', values: 0.03x15}
      - {series: 'perceptrond_recent_examples{model="2"}', values: 20000x15}
      - {series: 'perceptrond_log_loss_skill{model="2", span="lifetime"}', values: 0.08x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="PerceptrondQualityFell", model="0"}', value: 1}

  - name: a field changed
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_field_warning{model="0", field="amount"}', values: 1x5}
      - {series: 'perceptrond_field_warning{model="0", field="country"}', values: 0x5}
    promql_expr_test:
      - expr: count by (alertname, field) (ALERTS{alertstate="firing"})
        eval_time: 3m
        exp_samples: [{labels: '{alertname="PerceptrondFieldChanged", field="amount"}', value: 1}]

  - name: budget too small (1 lost much under an earlier budget)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_recent_eviction_loss_ratio{model="0"}', values: 0.11x40}
      - {series: 'perceptrond_recent_eviction_loss_ratio{model="1"}', values: 0.09x40}
      - {series: 'perceptrond_eviction_loss_ratio{model="1"}', values: 0.3x40}
    promql_expr_test:
      - expr: *firing
        eval_time: 31m
        exp_samples: [{labels: '{alertname="PerceptrondBudgetTooSmall", model="0"}', value: 1}]

  - name: a promise breached, from the start or later (2 is kept)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_promise_kept{model="0"}', values: 0x20}
      - {series: 'perceptrond_promise_kept{model="1"}', values: 1 0x19}
      - {series: 'perceptrond_promise_kept{model="2"}', values: 1x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="PerceptrondPromiseBreached", model="0"}', value: 1}
          - {labels: '{alertname="PerceptrondPromiseBreached", model="1"}', value: 1}

  - name: a hollow promise of each kind (the odd models do enough)
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_promise_info{model="0", kind="error"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="0"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="0"}', values: 0+40x80}
      - {series: 'perceptrond_promise_info{model="1", kind="error"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="1"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="1"}', values: 0+60x80}
      - {series: 'perceptrond_promise_info{model="2", kind="flags"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="2"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="2"}', values: 0+0x80}
      - {series: 'perceptrond_promise_target_ratio{model="2"}', values: 0.01x80}
      - {series: 'perceptrond_promise_info{model="3", kind="flags"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="3"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="3"}', values: 0+9x80}
      - {series: 'perceptrond_promise_target_ratio{model="3"}', values: 0.01x80}
      - {series: 'perceptrond_promise_info{model="4", kind="precision"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="4"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="4"}', values: 0+0x80}
      - {series: 'perceptrond_outcomes_total{model="4", outcome="false_negative"}', values: 0+5x80}
      - {series: 'perceptrond_promise_info{model="5", kind="precision"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="5"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="5"}', values: 0+1x80}
      - {series: 'perceptrond_outcomes_total{model="5", outcome="false_negative"}', values: 0+5x80}
      - {series: 'perceptrond_promise_info{model="6", kind="recall"}', values: 1x80}
      - {series: 'perceptrond_promise_records_total{model="6"}', values: 0+1000x80}
      - {series: 'perceptrond_promise_bold_total{model="6"}', values: 0+10x80}
    promql_expr_test:
      - expr: *firing
        eval_time: 72m
        exp_samples:
          - {labels: '{alertname="PerceptrondPromiseHollow", model="0"}', value: 1}
          - {labels: '{alertname="PerceptrondPromiseHollow", model="2"}', value: 1}
          - {labels: '{alertname="PerceptrondPromiseHollow", model="4"}', value: 1}
          - {labels: '{alertname="PerceptrondPromiseHollow", model="6"}', value: 1}

  - name: a promise in debt
    interval: 1m
    input_series:
      - *up
      - {series: 'perceptrond_promise_debt{model="0"}', values: 90x20}
      - {series: 'perceptrond_promise_allowance{model="0"}', values: 20x20}
      - {series: 'perceptrond_promise_slack{model="0"}', values: 400x20}
      - {series: 'perceptrond_promise_debt{model="1"}', values: 19x20}
      - {series: 'perceptrond_promise_allowance{model="1"}', values: 20x20}
      - {series: 'perceptrond_promise_slack{model="1"}', values: 400x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="PerceptrondPromiseInDebt", model="0"}', value: 1}
