#!/usr/bin/env bash
# Submit a run as one SLURM job array a stage, each waiting for the last.
#
#   cluster/slurm.sh --bfile-list chromosomes.txt --pheno traits.tsv --out results/study
#
# Takes the options of `contra-gwas plan`. Run it again to resume.
# Set JOBS (most jobs a stage), CPUS, MEMORY_MB and TIME here or in the environment, and the
# account or partition through sbatch's own SBATCH_ACCOUNT and SBATCH_PARTITION.
set -euo pipefail
: "${JOBS:=20}" "${CPUS:=8}" "${MEMORY_MB:=32000}" "${TIME:=2:00:00}"

# These record no plan, so there is nothing to submit.
for word; do
  case $word in -h | --help | --dry-run) exec contra-gwas plan "$@" ;; esac
done

plan='' directory='' stages=''
variables=$(contra-gwas plan "$@" --shell --memory "$MEMORY_MB")
eval "$variables"
mkdir -p -- "$directory/logs"
program=$(command -v contra-gwas)
[[ $program == /* ]] || program=$PWD/$program
after=()

# Words reach the job as arguments, never as script text, so any path is safe.
submit() {
  local name=$1 last=$2 script=$3 job
  shift 3
  job=$(sbatch --parsable --job-name "contra-$name" --array "0-$last" --cpus-per-task "$CPUS" \
    --mem "$MEMORY_MB" --time "$TIME" --chdir "$directory/logs" --output "$name.%a.log" \
    --kill-on-invalid-dep yes ${after[@]+"${after[@]}"} /dev/stdin "$@" <<<$'#!/bin/sh\n'"$script")
  after=(--dependency "afterok:${job%%;*}")
  echo "$name: job ${job%%;*}"
}

while read -r stage tasks; do
  jobs=$((tasks < JOBS ? tasks : JOBS))
  # shellcheck disable=SC2016
  submit "$stage" $((jobs - 1)) 'exec "$@" "$SLURM_ARRAY_TASK_ID"' \
    "$program" task --plan "$plan" --of "$jobs" "$directory" "$stage"
done <<<"$stages"
# shellcheck disable=SC2016
submit finish 0 'exec "$@"' "$program" finish --plan "$plan" "$directory"
