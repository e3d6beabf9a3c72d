! Names that constructs hide, and bound procedures; see scenarios/test_fortran.py.
#define I(e) print '("expect ", a, " => ", i0)', "e", e
#define REFUSED(e, p) print '("refused ", a, " => ", a)', e, p
module shapes
  type shape
    integer :: id = 1
    procedure(twice), pointer :: own => null()
  contains
    procedure :: twice
    procedure, pass(self) :: second
    procedure, pass(b) :: unnamed
    procedure, nopass :: unpassed
  end type
  type, extends(shape) :: square
  end type
contains
  integer function twice(a)
    class(shape) :: a
    twice = 2 * a%id
  end function
  integer function second(other, self)
    class(shape) :: other, self
    second = other%id - self%id
  end function
  integer function unnamed(a, b)
    class(shape) :: a, b
    unnamed = a%id - b%id
  end function
  integer function unpassed(a)
    class(shape) :: a
    unpassed = a%id
  end function
end module
subroutine reach_check()
  print '(a)', 'check'
end subroutine
program constructs
  use shapes
  type(square), save :: one, five
  integer :: i, k, list(3)
  five%id = 5; five%own => twice
  i = 7 + command_argument_count(); k = 1; list = [4, 5, 6]
  I(i); I(k); REFUSED('inner', 'construct')
  I(five%twice()); I(five%own()); I(one%second(five)); I(one%unpassed(five)); I(one%unnamed(a=five))
  REFUSED('one%unnamed(five)', 'cannot tell')
  call reach_check()
  associate(k => i * 2)
    named: block
      integer :: i, inner
      i = 99; inner = 3
      select case (i)
      case (0)
        print *, '; end block' ! end block
      end select
      I(i); I(k); I(inner)
      call reach_check()
      if (i < 0) print *, i, inner
    END BLOCK named
    I(i); I(k); REFUSED('inner', 'construct')
    call reach_check()
    if (k < 0) print *, k
  end associate
  I(i); I(k)
  call reach_check()
  associate(k => &
            list(2:3))
    I(k(2))
    call reach_check()
    if (k(1) < 0) print *, k
  end associate
  I(k)
  call reach_check()
  if (i < 0) print *, i, k
end program
