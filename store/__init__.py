"""All that askq keeps in Redis. Start at store.py. The scripts in lua/ change batches and runs.

Every key begins with `askq:`. Times are milliseconds on Redis's clock, and money is in
billionths of a dollar. Rows count from 1, and row 7 of `batch_X` is `run_X_7`.

    format              string  the version of this layout
    migration           hash    how far a change of format has come, while one is under way
    home                hash    the `path` of askq's own Redis, and when it was found to be a copy
    batches             zset    every batch, in the order of their ids, which is their age
    open                zset    the batches that are running or paused, by when they were opened
    expiry              zset    batches to delete, by when: drafts, and those with `keep_ms`
    name:HASH           string  the batch that an idempotency key, a label or a job stands for
    name:NAME:HASH      string  the same, for the key NAME
    turn:HASH           string  who is submitting that job now; it expires

    batch_X             hash    state, settings, spend (by model: see accounts.py), and a count of
                                the rows under each mark
                                With a cheap model, its cuts; each run has a `draft` (cascade.py)
    batch_X:rows        hash    row -> JSON [question, the row's other cells, expected, history],
                                and then the row's own choices if it has any
    batch_X:marks       string  a letter for each row: its status and reason (see marks.py)
    batch_X:ends        list    "time:row" for each run that has ended, in that order
    batch_X:names       set     the `name:` keys that stand for this batch
    batch_X:tool_errors set     the rows whose model was shown a tool's error
    batch_X:needs_review  set   the rows that succeeded with a reason for a person to look
    batch_X:cancelled   set     the rows that a person has cancelled one by one
    batch_X:spent       hash    what each batch that it inherits from spent (see inherit.lua)
    batch_X:parked:MARK zset    the rows that are parked under a mark, if its Wait is listed
    batch_X:started     zset    the queued rows that have left a worker half done, and so go first
    batch_X:twins       hash    row -> an earlier row that asks the same
    batch_X:stale       set     the cells whose inputs a person has edited since (see cells.py)
    batch_X:known       hash    a question's digest -> an ending that the job has had for it
    batch_X:audit       hash    its samples, and people's marks on them (see audits.py)
    batch_X:files       hash    its workbook, and what it wrote, in pieces (see files.py)
    batch_X:web         hash    an errand's digest -> its page or results (see parking/web.py)
    batch_X:web:used    zset    those digests, by when each was last wanted
    batch_X:web:errands hash    an errand's digest -> its turn, runner or setback, as JSON;
                                and a site's key -> the batch's next free turn there, and its `:gap`
    site:DIGEST         hash    when a site or a search service may next be asked; it expires
    site_turns          zset    batches with runs that wait for a site, by when the first is due
    tended              zset    batches at a cheaper tier, by when they are next looked at
    tended:batch_X      hash    its agent and owner, and the token of the worker that tends it
    waves:batch_X       hash    wave -> its record, as JSON. These three outlive a deletion
    wave_Y:lines        hash    line -> the run that its reply is for, until that is recorded
    batch_X:attachments set     the digests of its attached files
    attachment:DIGEST   hash    a file's content or passages; how many batches and snapshots have
                                it, in all and of each key. While none does, it expires
    documents           hash    "KEY/NAME" -> a set of documents (see document_sets.py)
    docs_X              hash    what that set is, its snapshot, and the keys that it is shared with
    snapshot:ID         hash    the files of one version of a set, and how many holders it has
    snapshot:ID:attachments  set  the digests of their passages
    batch_X:snapshots   set     the versions that the batch is answered from
    tool_tries          zset    batches with runs that wait for a tool, by when to try some again
    outages             zset    batches with a model that is out, by when they are next looked at
    approvals           zset    batches that may have runs waiting for approval, by their ids
    run_X_ROW           hash    totals; a person's `edit`, and all their `edits`; an ending that
                                is its `stand_in`; the `heir` that it went on as; the model that
                                it was answered `by`, if not its own; and, while a worker holds
                                it, its token and reservations
    run_X_ROW:log       list    its steps, as JSON or packed (see packing.py). Those before
                                the last may be `bundled` or `pruned`: its hash says how many

    ready:agent:NAME    zset    batches with runs to start; the lowest score has the fewest running
    ready:owner:ID      zset    the same, for a command's own worker
    key:NAME:ready:…    zset    the same two, for a key's batches
    ready_keys:agent:NAME  set  the keys that may have such batches
    workers             zset    worker -> when its lease ends
    worker:NAME         string  what the worker serves, as JSON
    worker:NAME:held    zset    run -> when its delivery is overdue, or inf once it is claimed
    worker:NAME:shares  hash    how many of those are each key's, and when each had its last turn
    worker:NAME:queue   list    the worker's Celery queue
    providers           set     the names that the fleet's workers have given providers of their own
    fleet               hash    the time of the last beat, and `epoch`: it rises when runs are
                                taken from workers, or workers come or go; `clock` and `ahead`
                                keep time when Redis's clock is set back (see basics.lua)
    gate:PROVIDER:MODEL hash    pacing and health; it is forgotten after an idle hour
    gate:…:flying       zset    "run token ticket" for each call in flight, in the order they went
    hooks               zset    the webhooks that want the fleet's events, by until when
    outbox:HOOK         zset    a webhook's undelivered events, by when each is due
    outbox:HOOK:events  hash    event -> JSON, with the batch as it stood
    outbox:HOOK:sender  string  who is sending now; it expires
    keys                hash    a key's name in lower case -> its name (see keys.py)
    key:NAME            hash    its budget, spend and room, its token's digest, when it was revoked
    key:NAME:batches    zset    its own batches and those that are shared with it, as in `batches`
    tokens              hash    the digest of a token -> its key, until that is revoked or renewed
    session:DIGEST      string  whose token signed a browser in to the page; it expires
    totals              hash    counters for the metrics

A change is announced on the channel of its key's name (`batch_X`, `batch_X:ends`, `run_X_ROW`),
and new work on `work`.

This file imports nothing, so that the HTTP client can use records.py without Redis.
"""
