rule count_batch:
    """Count one batch of a model's shards, for a dataset that is too large for one job."""
    input:
        plan.batch_inputs("count"),
    output:
        temp(out("{dataset}/batches/count/{side}/{batch}.json")),
    log:
        out("{dataset}/logs/count/{side}/{batch}.log"),
    benchmark:
        out("{dataset}/benchmarks/count/{side}/{batch}.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("count")
    resources:
        mem_mb=plan.megabytes("count"),
        runtime=plan.minutes("count"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage count {params.config:q} {wildcards.dataset}"
        " --part {wildcards.side} --batch {wildcards.batch}"
        " --threads {threads} 2>&1 | tee {log:q} >&2"


rule count:
    """Check one model against the truth, and store the counts of its samples."""
    input:
        plan.inputs("count"),
    output:
        receipt=update(out("{dataset}/receipts/count/{side}.json")),
    log:
        out("{dataset}/logs/count/{side}.log"),
    benchmark:
        out("{dataset}/benchmarks/count/{side}.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("count")
    resources:
        mem_mb=plan.megabytes("count"),
        runtime=plan.minutes("count"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage count {params.config:q} {wildcards.dataset}"
        " --part {wildcards.side} --threads {threads} 2>&1 | tee {log:q} >&2"
