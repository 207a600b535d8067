from ioulab.pipeline.report import REPORT_FILES
from ioulab.report.leaderboard.files import BOARD_FILES


rule score:
    """Turn the counts into results.json, results.zarr and samples.csv."""
    input:
        plan.inputs("score"),
    output:
        results=report(
            update(out("{dataset}/results.json")),
            caption="../report/results.rst",
            category="{dataset}",
            labels={"file": "results.json"},
        ),
        samples=update(out("{dataset}/samples.csv")),
        receipt=update(out("{dataset}/receipts/score.json")),
    log:
        out("{dataset}/logs/score.log"),
    benchmark:
        out("{dataset}/benchmarks/score.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("score")
    resources:
        mem_mb=plan.megabytes("score"),
        runtime=plan.minutes("score"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage score {params.config:q} {wildcards.dataset}"
        " --threads {threads} 2>&1 | tee {log:q} >&2"


rule report:
    """Write report.html and the tables."""
    input:
        plan.inputs("report"),
        results=rules.score.output.results,
    output:
        [
            report(
                update(out(f"{{dataset}}/{name}")),
                caption="../report/report.rst",
                category="{dataset}",
                labels={"file": name},
            )
            for name in REPORT_FILES
        ],
        receipt=update(out("{dataset}/receipts/report.json")),
    log:
        out("{dataset}/logs/report.log"),
    benchmark:
        out("{dataset}/benchmarks/report.tsv")
    retries: plan.retries
    conda:
        "../envs/ioulab.yaml"
    threads: plan.threads("report")
    resources:
        mem_mb=plan.megabytes("report"),
        runtime=plan.minutes("report"),
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage report {params.config:q} {wildcards.dataset}"
        " --threads {threads} 2>&1 | tee {log:q} >&2"


rule optional_file:
    """Let other rules ask for a table that only some results have, such as classes.csv."""
    input:
        plan.optional_file_inputs,
    output:
        update(out("{dataset}/{file}")),
    log:
        out("{dataset}/logs/{file}.log"),
    wildcard_constraints:
        file=plan.optional_file_pattern,
    localrule: True
    conda:
        "../envs/ioulab.yaml"
    shell:
        "test -e {output:q} ||"
        " {{ echo Error: these results have no {wildcards.file} | tee {log:q} >&2; exit 2; }}"


rule leaderboard:
    """Write index.html, with every model on every dataset, and its CSV and JSON."""
    input:
        plan.inputs("leaderboard"),
    output:
        [
            report(
                update(out(name)),
                caption="../report/leaderboard.rst",
                category="Leaderboard",
                labels={"file": name},
            )
            for name in BOARD_FILES
        ],
        receipt=update(out(".workflow/receipts/leaderboard.json")),
    log:
        out(".workflow/logs/leaderboard.log"),
    benchmark:
        out(".workflow/benchmarks/leaderboard.tsv")
    localrule: True
    conda:
        "../envs/ioulab.yaml"
    params:
        ioulab=plan.ioulab,
        config=plan.config_file,
    shell:
        "{params.ioulab} stage leaderboard {params.config:q}"
        " --threads {threads} 2>&1 | tee {log:q} >&2"
