from ioulab.dag.resources import MOST_THREADS


rule reproduce:
    """Check published figures. IOULAB_DATA names the data folder, and IOULAB_CLAIMS the claims."""
    log:
        out("reproduce/reproduce.log"),
    conda:
        "../envs/ioulab.yaml"
    threads: MOST_THREADS
    params:
        ioulab=plan.ioulab,
        # Paths in those variables start from where Snakemake was called.
        start=plan.start_folder,
    shell:
        'out="$(cd "$(dirname {log:q})" && pwd)"; (cd {params.start:q};'
        ' {params.ioulab} reproduce --out "$out" --workers {threads}) 2>&1 | tee {log:q} >&2'
