! Rank 0 sends ten messages of 25 integers to rank 1. MODULE is mpi or mpi_f08.
subroutine pass_on(rank)
  use MODULE
  implicit none
  integer :: rank, error, round, values(25)
  values = rank
  do round = 1, 10
    if (rank == 0) then
      call MPI_Send(values, 25, MPI_INTEGER, 1, 0, MPI_COMM_WORLD, error)
    else
      call MPI_Recv(values, 25, MPI_INTEGER, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    end if
  end do
end subroutine

program relay
  use MODULE
  implicit none
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call pass_on(rank)
  call MPI_Finalize(error)
end program
