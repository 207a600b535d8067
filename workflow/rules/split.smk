rule split:
    """Divide the samples into folds."""
    input:
        plan.inputs("split"),
    output:
        folds=report(
            update(out("{dataset}/splits/{split}/folds.csv")),
            caption="../report/folds.rst",
            category="{dataset}",
            labels={"file": "folds of {split}"},
        ),
        receipt=update(out("{dataset}/receipts/split/{split}.json")),
    log:
        out("{dataset}/logs/split/{split}.log"),
    benchmark:
        out("{dataset}/benchmarks/split/{split}.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("split")
    resources:
        mem_mb=plan.megabytes("split"),
        runtime=plan.minutes("split"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage split {params.config:q} {wildcards.dataset}"
        " --part {wildcards.split} --threads {threads} 2>&1 | tee {log:q} >&2"
