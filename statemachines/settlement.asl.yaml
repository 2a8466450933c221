Comment: Checks a day's rewards against the ad networks' reports, and pays them.
StartAt: Begin
States:
  Begin:
    Type: Pass
    Parameters:
      run:
        id.$: $$.Execution.Name
        started_at.$: $$.Execution.StartTime
        request.$: $
    Next: Plan

  Plan:
    Type: Task
    Resource: ${PlanSettlement}
    # Every step is safe to repeat, so every error is worth a few tries.
    Retry:
      - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
      - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
    Next: Fetch reports

  Fetch reports:
    Type: Map
    ItemsPath: $.files
    ItemSelector: { run.$: $.run, file.$: $$.Map.Item.Value }
    MaxConcurrency: 4
    ItemProcessor:
      StartAt: Fetch
      States:
        Fetch:
          Type: Task
          Resource: ${FetchReport}
          Retry:
            - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
            - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
          # A file that did not come is a gap in the evidence, which skips nobody.
          Catch: [{ ErrorEquals: [States.ALL], Next: Fetch ended }]
          Next: Fetch ended
        Fetch ended: { Type: Pass, Result: {}, End: true }
    ResultPath: null
    Next: Settle days

  # Oldest first and one at a time, since each day's brake looks at the days before it.
  Settle days:
    Type: Map
    ItemsPath: $.days
    ItemSelector: { run.$: $.run, task.$: $$.Map.Item.Value }
    MaxConcurrency: 1
    ItemProcessor:
      StartAt: Gather evidence
      States:
        Gather evidence:
          Type: Task
          Resource: ${GatherEvidence}
          Retry:
            - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
            - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
          # A day that fails holds up no other. The summary finds it unfinished.
          Catch: [{ ErrorEquals: [States.ALL], Next: Day ended }]
          Next: Anything new?
        Anything new?:
          Type: Choice
          Choices: [{ Variable: $.task.unchanged, BooleanEquals: true, Next: Day ended }]
          Default: Reconcile shards

        Reconcile shards:
          Type: Map
          ItemsPath: $.task.shards
          ItemSelector: { run.$: $.run, day.$: $.task.day, shard.$: $$.Map.Item.Value }
          ItemProcessor:
            StartAt: Reconcile
            States:
              Reconcile:
                Type: Task
                Resource: ${Reconcile}
                Retry:
                  - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
                  - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
                Next: More to reconcile?
              More to reconcile?:
                Type: Choice
                Choices: [{ Variable: $.progress, IsPresent: true, Next: Reconcile }]
                Default: Reconciled
              Reconciled: { Type: Pass, Result: {}, End: true }
          ResultPath: null
          Catch: [{ ErrorEquals: [States.ALL], Next: Day ended }]
          Next: Judge the day

        Judge the day:
          Type: Task
          Resource: ${JudgeDay}
          Retry:
            - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
            - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
          Catch: [{ ErrorEquals: [States.ALL], Next: Day ended }]
          Next: Confirm shards

        Confirm shards:
          Type: Map
          ItemsPath: $.task.shards
          ItemSelector: { run.$: $.run, day.$: $.task.day, shard.$: $$.Map.Item.Value }
          ItemProcessor:
            StartAt: Confirm coins
            States:
              Confirm coins:
                Type: Task
                Resource: ${ConfirmCoins}
                Retry:
                  - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
                  - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
                # One shard that fails must not stop the others from being paid.
                Catch: [{ ErrorEquals: [States.ALL], Next: Confirmed }]
                Next: More to confirm?
              More to confirm?:
                Type: Choice
                Choices: [{ Variable: $.progress, IsPresent: true, Next: Confirm coins }]
                Default: Confirmed
              Confirmed: { Type: Pass, Result: {}, End: true }
          ResultPath: null
          Next: Day ended

        Day ended: { Type: Pass, Result: {}, End: true }
    ResultPath: null
    Next: Summarise

  Summarise:
    Type: Task
    Resource: ${Summarise}
    Retry:
      - { ErrorEquals: [Lambda.TooManyRequestsException], IntervalSeconds: 5, MaxAttempts: 8, JitterStrategy: FULL }
      - { ErrorEquals: [States.ALL], IntervalSeconds: 1, MaxAttempts: 3, BackoffRate: 3 }
    Next: What next?

  What next?:
    Type: Choice
    Choices:
      - { Variable: $.wait_seconds, IsPresent: true, Next: Wait for a late report }
      - { Variable: $.failed, BooleanEquals: true, Next: Unfinished }
    Default: Done

  Wait for a late report: { Type: Wait, SecondsPath: $.wait_seconds, Next: Plan }

  Unfinished:
    Type: Fail
    Error: Gohobi.Unfinished
    Cause: A step kept failing. What was paid stands, and the next run does the rest.

  Done: { Type: Pass, End: true }
