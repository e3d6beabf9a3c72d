! Writes and reads a file through Fortran's runtime.
program records
    integer :: i, n
    open (10, file='numbers', status='replace')
    do i = 1, 5000
        write (10, *) i
    end do
    rewind (10)
    do i = 1, 5000
        read (10, *) n
    end do
    close (10, status='delete')
    print *, n
end program
