#!/bin/bash
# Records a job on all its nodes, and ends its output with a summary and advice.
#
#   sbatch slurm-job.sbatch python train.py
#   jobmeter report recordings/        # at any time, and after the job was killed
#
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=2
#SBATCH --cpus-per-task=2
#SBATCH --gres=gpu:2
#SBATCH --mem=4G
#SBATCH --time=00:30:00

mkdir -p recordings

# Slurm may signal only the script's own process. With exec, jobmeter is that process, so it can
# tell a cancel from a crash and sum up before Slurm kills the rest.
exec jobmeter run -o recordings/ -- srun "$@"
