! A triangular loop, whose last rows cost the most.
module shapes
contains
  subroutine triangle(x, n)
    integer :: n, i, j
    real(8) :: x(n)
    !$omp parallel do private(j) schedule(static) num_threads(2)
    do i = 1, n
      do j = 1, i
        x(i) = x(i) + sqrt(dble(i + j)) ! the work
      end do
    end do
  end subroutine
end module

program main
  use shapes
  real(8) :: x(6000) = 0
  real :: seconds = 0
  do while (seconds < 0.6)
    call triangle(x, size(x))
    call cpu_time(seconds)
  end do
  print *, x(7) > 0
end program
