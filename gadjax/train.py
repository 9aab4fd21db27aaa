"""Train a model, resuming if its workdir holds a checkpoint. Then score it and write WORKDIR/report."""

import argparse
import contextlib
import os
from collections.abc import Sequence

from gadjax.command import add_config, parse, path, plain_errors


@plain_errors()
def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser("gadjax train", description=__doc__)
    add_config(parser)
    parser.add_argument("--export", type=path, metavar="DIR", help="also write the trained model as one small folder")
    add = parser.add_argument_group("several processes, each started with the same command and workdir").add_argument
    add("--distributed", action="store_true", help="find the others from the environment of Slurm or a TPU VM")
    add("--coordinator", metavar="HOST:PORT", default=os.environ.get("JAX_COORDINATOR_ADDRESS"), help="process 0's")
    add("--processes", type=int, metavar="N", default=os.environ.get("JAX_NUM_PROCESSES"))
    add("--process", type=int, metavar="I", default=os.environ.get("JAX_PROCESS_ID"), help="this one, from 0")
    options, overrides = parse(parser, argv)

    from gadjax.config import load_config

    config = load_config(options.config, overrides)

    from gadjax.experiment import train_and_evaluate
    from gadjax.report.summary import print_scores

    with contextlib.ExitStack() as stack:
        is_lead = True
        if options.distributed or options.coordinator:
            from gadjax.training import hosts

            stack.enter_context(hosts.joined(options.coordinator, options.processes, options.process))
            is_lead = hosts.is_lead()
        print_scores(train_and_evaluate(config, options.workdir, options.export, is_lead), options.workdir / "report")


if __name__ == "__main__":
    main()
