! Arrays that do not start at 0, whose first index varies fastest, or that have a descriptor.
program arrays
  integer :: plain(3) = [10, 20, 30], shifted(-1:1) = [4, 5, 6]
  integer :: grid(2, 3) = reshape([1, 2, 3, 4, 5, 6], [2, 3])
  integer, allocatable :: grown(:)
  character(len=5) :: word = 'hello'
  grown = plain
  print *, plain, shifted, grid, grown, word ! in arrays
end program
