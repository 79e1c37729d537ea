# A model's series are grouped by job and model, so an alert follows it from one process to the next.
# After a change here, run: python -m deploy.generate
groups:
  - name: perceptrond-process
    rules:
      - alert: PerceptrondDown
        expr: up{job=~".*perceptrond.*"} == 0 or absent(up{job=~".*perceptrond.*"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot reach perceptrond.
          runbook: docs/alerts.md#perceptronddown

      - alert: PerceptrondBrokerDown
        expr: max by (job) (perceptrond_broker_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No perceptrond process can reach Kafka.
          runbook: docs/alerts.md#perceptrondbrokerdown

      - alert: PerceptrondUnowned
        expr: |
          max by (job, model) (perceptrond_model_owned) == 0
          and on (job) max by (job) (perceptrond_broker_up) == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Kafka answers, but no process is learning the model.
          runbook: docs/alerts.md#perceptrondunowned

      - alert: PerceptrondRegistryDown
        expr: max by (job, model) (perceptrond_schema_registry_waiting) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The model waits for the schema registry.
          runbook: docs/alerts.md#perceptrondregistrydown

      # A loop that has stopped no longer updates its lag, hence the second half.
      - alert: PerceptrondStuck
        expr: |
          (
            sum by (job, model) (perceptrond_consumer_lag_records) > 0
            and sum by (job, model) (rate(perceptrond_records_total[5m])) == 0
          )
          or max by (job, model) (
            perceptrond_model_owned == 1 and on (job, instance) perceptrond_last_turn_age_seconds > 60
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Records are waiting, and the model takes none in.
          runbook: docs/alerts.md#perceptrondstuck

      # An idle model commits only hourly. The timestamp is absent while the model changes hands.
      - alert: PerceptrondNotCommitting
        expr: |
          sum by (job, model) (rate(perceptrond_records_total[5m])) > 0
          unless
          time() - max by (job, model) (max_over_time(perceptrond_last_commit_timestamp_seconds[5m])) < 300
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The model takes records in, and saves nothing.
          runbook: docs/alerts.md#perceptrondnotcommitting

      # A gap is often passed before the first scrape, where increase() would not see it.
      - alert: PerceptrondLostRecords
        expr: |
          sum by (job, model) (
            perceptrond_data_losses_total > 0
            unless perceptrond_data_losses_total == perceptrond_data_losses_total offset 1h
          )
        labels: {severity: warning}
        annotations:
          summary: Records were deleted from Kafka before the model had learned them.
          runbook: docs/alerts.md#perceptrondlostrecords

      - alert: PerceptrondRejecting
        expr: |
          sum by (job, model) (rate(perceptrond_rejected_total{reason!~"tombstone|ignored_event"}[5m]))
          / sum by (job, model) (rate(perceptrond_records_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of records are rejected.
          runbook: docs/alerts.md#perceptrondrejecting

  - name: perceptrond-model
    rules:
      # A bound can be exactly tight, so rounding is allowed for.
      - alert: PerceptrondAboveBound
        expr: |
          max by (job, model, bound, span) (
            perceptrond_mistake_bound_ratio + 1e-6
            < on (job, instance, model, span) group_left perceptrond_mistake_ratio{predictor="perceptron"}
          )
        labels: {severity: warning}
        annotations:
          summary: The Perceptron has made more mistakes than a proof allows. This is a bug.
          runbook: docs/alerts.md#perceptrondabovebound

      # Both spans count examples, not minutes, so the rule holds at any throughput. The second half
      # asks for 100 units of extra hinge loss, so that a few stray labels do not double a tiny term.
      - alert: PerceptrondDrift
        expr: |
          max by (job, model) (perceptrond_mistake_bound_term_ratio{bound="sharp", term="noise", span="recent"})
          > 2 *
          max by (job, model) (perceptrond_mistake_bound_term_ratio{bound="sharp", term="noise", span="lifetime"})
          and
          max by (job, model) (perceptrond_mistake_bound_term_ratio{bound="sharp", term="noise", span="recent"})
          * max by (job, model) (perceptrond_recent_examples) > 200
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: What the model had learned no longer explains the stream.
          runbook: docs/alerts.md#perceptronddrift

      # Neither rule depends on --threshold. A summed baseline of 200 is about 30 examples of a rare label.
      - alert: PerceptrondWorseThanBaseline
        expr: |
          (
            max by (job, model) (perceptrond_log_loss_skill{span="recent"}) < -0.1
            or max by (job, model) (perceptrond_log_loss_skill{span="recent"}) < 0.02
              unless max by (job, model) (perceptrond_auc{span="recent"}) >= 0.65
          )
          and max by (job, model) (perceptrond_baseline_log_loss{span="recent"})
            * max by (job, model) (perceptrond_recent_examples) >= 200
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The served probabilities are no better than a guess that ignores the fields.
          runbook: docs/alerts.md#perceptrondworsethanbaseline

      - alert: PerceptrondQualityFell
        expr: |
          max by (job, model) (perceptrond_log_loss_skill{span="recent"})
          < (max by (job, model) (perceptrond_log_loss_skill{span="lifetime"}) > 0.1) / 2
          and max by (job, model) (perceptrond_baseline_log_loss{span="recent"})
            * max by (job, model) (perceptrond_recent_examples) >= 200
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The model has lost over half of its usual lead on guessing.
          runbook: docs/alerts.md#perceptrondqualityfell

      - alert: PerceptrondFieldChanged
        expr: max by (job, model, field) (perceptrond_field_warning) == 1
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'The field {{ $labels.field | printf "%q" }} has gone missing, or its values have shifted.'
          runbook: docs/alerts.md#perceptrondfieldchanged

      - alert: PerceptrondBudgetTooSmall
        expr: max by (job, model) (perceptrond_recent_eviction_loss_ratio) > 0.1
        for: 30m
        labels: {severity: info}
        annotations:
          summary: Under the budget in force, evictions throw away over a tenth of what is learned.
          runbook: docs/alerts.md#perceptrondbudgettoosmall

  # A promise's totals are saved with the model and pass between processes, so they are subtracted, not rated.
  - name: perceptrond-promise
    rules:
      - alert: PerceptrondPromiseBreached
        expr: min by (job, model) (perceptrond_promise_kept) == 0
        labels: {severity: critical}
        annotations:
          summary: The decisions have broken the promise. This is a bug.
          runbook: docs/alerts.md#perceptrondpromisebreached

      # The right side is the bold actions that a perfect model would have taken in the hour.
      - alert: PerceptrondPromiseHollow
        expr: |
          max by (job, model) (perceptrond_promise_bold_total)
          - max by (job, model) (perceptrond_promise_bold_total offset 1h) >= 0
          < 0.05 * (
            (
              (
                max by (job, model) (perceptrond_promise_records_total)
                - max by (job, model) (perceptrond_promise_records_total offset 1h)
              ) * (
                max by (job, model) (perceptrond_promise_info{kind=~"error|recall"})
                or max by (job, model) (perceptrond_promise_target_ratio)
                  and on (job, model) perceptrond_promise_info{kind="flags"}
              )
              or sum by (job, model) (increase(perceptrond_outcomes_total{outcome=~"true_positive|false_negative"}[1h]))
                and on (job, model) perceptrond_promise_info{kind="precision"}
            ) >= 200
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The promise is kept only by answering or flagging almost nothing, or for recall almost everything.
          runbook: docs/alerts.md#perceptrondpromisehollow

      - alert: PerceptrondPromiseInDebt
        expr: max by (job, model) (perceptrond_promise_debt > perceptrond_promise_allowance)
        for: 15m
        labels: {severity: info}
        annotations:
          summary: Late labels show worse decisions than the target, and are using up the promise's slack.
          runbook: docs/alerts.md#perceptrondpromiseindebt
