# One source, built once for each MPI library's ABI.
mpi_sources = \
	libcollector/mpi/mpi_call.c \
	libcollector/mpi/mpi_call.h \
	libcollector/mpi/collectives.c \
	libcollector/mpi/communicators.c \
	libcollector/mpi/communicators.h \
	libcollector/mpi/mpi_completion.c \
	libcollector/mpi/messages.c \
	libcollector/mpi/requests.c \
	libcollector/mpi/requests.h \
	libcollector/mpi/setup.c \
	libcollector/mpi/mpi_state.h
mpi_ldflags = -module -avoid-version -shared $(target_ldflags) -Wl,--as-needed

if HAVE_OPENMPI
noinst_LTLIBRARIES += libcollector-openmpi.la
libcollector_openmpi_la_SOURCES = $(mpi_sources)
libcollector_openmpi_la_CFLAGS = $(target_cflags) $(OPENMPI_CFLAGS)
libcollector_openmpi_la_LDFLAGS = $(mpi_ldflags)
libcollector_openmpi_la_LIBADD = $(OPENMPI_LIBS)
endif

if HAVE_MPICH
noinst_LTLIBRARIES += libcollector-mpich.la
libcollector_mpich_la_SOURCES = $(mpi_sources)
libcollector_mpich_la_CFLAGS = $(target_cflags) $(MPICH_CFLAGS)
libcollector_mpich_la_LDFLAGS = $(mpi_ldflags)
libcollector_mpich_la_LIBADD = $(MPICH_LIBS)
endif
