"""Building and launching MPI programs with either of Debian's libraries."""
from pathlib import Path

import pytest

from harness import BUILD, build, need, run

LIBRARIES = ["openmpi", "mpich"]
OPEN_MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1", "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1", "OMPI_MCA_oob_tcp_if_include": "lo",
    "PRTE_MCA_rmaps_default_mapping_policy": "slot:oversubscribe",  # for Open MPI 5
}


def environment():
    """Keeps a job off the network, and gives each test its own Open MPI session folder."""
    return {**OPEN_MPI_SETTINGS, "UCX_TLS": "self,sm", "TMPDIR": str(Path.cwd())}


def build_for(library, source, *flags, compiler="mpicc"):
    need(f"mpirun.{library}")
    if not (BUILD / f".libs/libcollector-{library}.so").exists():
        pytest.skip(f"needs a cdbx that was built with {library}")
    return build(f"mpi/{source}", *flags, compiler=f"{compiler}.{library}")


def launch(library, ranks, *command, env=None, **options):
    return run(f"mpirun.{library}", "-np", ranks, *command, env={**environment(), **(env or {})},
               **options)


def trace(library, ranks, *command, **options):
    return launch(library, ranks, "cdbx-collect", "-M", "on", "-g", "job.erg", *command, **options)
