rule ingest_batch:
    """Decode one batch of the truth's or a model's shards, for a dataset too large for one job."""
    input:
        plan.batch_inputs("ingest"),
    output:
        temp(out("{dataset}/batches/ingest/{side}/{batch}.json")),
    log:
        out("{dataset}/logs/ingest/{side}/{batch}.log"),
    benchmark:
        out("{dataset}/benchmarks/ingest/{side}/{batch}.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("ingest")
    resources:
        mem_mb=plan.megabytes("ingest"),
        runtime=plan.minutes("ingest"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage ingest {params.config:q} {wildcards.dataset}"
        " --part {wildcards.side} --batch {wildcards.batch}"
        " --threads {threads} 2>&1 | tee {log:q} >&2"


rule ingest:
    """Store the truth's or one model's files in Zarr, decoding only those that changed."""
    input:
        plan.inputs("ingest"),
    output:
        receipt=update(out("{dataset}/receipts/ingest/{side}.json")),
    log:
        out("{dataset}/logs/ingest/{side}.log"),
    benchmark:
        out("{dataset}/benchmarks/ingest/{side}.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("ingest")
    resources:
        mem_mb=plan.megabytes("ingest"),
        runtime=plan.minutes("ingest"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage ingest {params.config:q} {wildcards.dataset}"
        " --part {wildcards.side} --threads {threads} 2>&1 | tee {log:q} >&2"
