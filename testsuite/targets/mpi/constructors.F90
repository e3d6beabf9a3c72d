! For two ranks. Makes four communicators with the same members. Rank 1 sends on each, with its
! place in the list as the tag, and rank 0 first uses them in the opposite order.
program constructors
  use mpi
  implicit none
  integer :: made(4), requests(4), values(4), group, rank, i, failure
  call MPI_Init(failure)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, failure)
  call MPI_Comm_group(MPI_COMM_WORLD, group, failure)
  do i = 1, 2
    call MPI_Comm_create_group(MPI_COMM_WORLD, group, i, made(i), failure)
    call MPI_Comm_idup(MPI_COMM_WORLD, made(i + 2), requests(1), failure)
    call MPI_Wait(requests(1), MPI_STATUS_IGNORE, failure)
  end do
  values = 0
  do i = 1, 4
    if (rank == 1) then
      call MPI_Isend(values(i), 1, MPI_INTEGER, 0, i, made(i), requests(i), failure)
    else
      call MPI_Irecv(values(i), 1, MPI_INTEGER, 1, 5 - i, made(5 - i), requests(i), failure)
    end if
  end do
  do i = 1, 4
    call MPI_Wait(requests(i), MPI_STATUS_IGNORE, failure)
  end do
  if (rank == 0) print '(i0)', 4
  call MPI_Finalize(failure)
end program
