from ioulab.dag.resources import MOST_THREADS


rule predict_fold:
    """Run a model's command for one fold. Its needs are unknown, so the profile's defaults apply."""
    input:
        plan.inputs("folds"),
    output:
        receipt=update(out("{dataset}/receipts/folds/{side}/{fold}.json")),
    log:
        out("{dataset}/logs/folds/{side}/{fold}.log"),
    benchmark:
        out("{dataset}/benchmarks/folds/{side}/{fold}.tsv")
    conda:
        "../envs/ioulab.yaml"
    # Training seldom shares a machine well. `--set-threads predict_fold=1` runs folds side by side.
    threads: MOST_THREADS
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage folds {params.config:q} {wildcards.dataset}"
        " --part {wildcards.side}/{wildcards.fold} --threads {threads} 2>&1 | tee {log:q} >&2"
