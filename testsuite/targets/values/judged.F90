! Prints its own expressions and their values; see scenarios/test_fortran.py.
#define I(e) print '("expect ", a, " => ", i0)', "e", e
#define L(e) print '("shown ", a, " => ", a)', "e", trim(merge('true ', 'false', e))
#define R(e) print '("real ", a, " => ", es46.36e4)', "e", e
#define A(e) print '("list ", a, " => ", *(i0, 1x))', "e", e
#define S(e) print '("text ", a, " => ", a, "|")', "e", e
#define SHOWN(e, p) print '("shown ", a, " => ", a)', e, p
#define REFUSED(e, p) print '("refused ", a, " => ", a)', e, p
module one
  integer :: shared = 1
  integer, parameter :: limit = 42
  integer, allocatable :: grid(:,:), none(:)
  character(len=:), allocatable :: title
  type base
    integer :: id = 3
  contains
    procedure :: twice
  end type
  type, extends(base) :: child
    integer, allocatable :: w(:)
    character(len=:), allocatable :: name
  end type
contains
  integer function twice(self)
    class(base) :: self
    twice = 2 * self%id
  end function
  integer function total(a, n, s, extra)
    integer :: a(:)
    integer, value :: n
    character(len=*) :: s
    integer, optional :: extra
    total = sum(a) + 100 * n + 1000 * len(s)
    if (present(extra)) total = -extra
  end function
  function pair(n)
    integer, allocatable :: pair(:)
    pair = [n, n + 1]
  end function
  subroutine dummies(a, open, any_rank, names, absent)
    integer :: a(0:, :), open(2, *), any_rank(..)
    character(len=*) :: names(:)
    integer, optional :: absent
    I(a(1, 2)); A(lbound(a)); I(open(2, 2)); A(shape(any_rank))
    S(names(2)); L(present(absent))
    REFUSED('size(open)', 'not known')
    call reach_check()
    if (present(absent)) print *, a, open(1, 1), names, rank(any_rank)
  end subroutine
end module
module two
  integer :: shared = 2
end module
subroutine reach_check()
  print '(a)', 'check'
end subroutine
program Judged
  use one, first => shared
  use two
  type(child), target, save :: c, cs(3)
  class(base), allocatable, save :: p
  integer, pointer, save :: every(:)
  integer, target, save :: v(-2:3) = [1, 2, 3, 4, 5, 6]
  real(16), save :: q = 1
  complex, save :: z = (1, 2)
  character(kind=4, len=2), save :: wide = 4_'ab'
  integer :: held, ca
  common /block/ ca
  namelist /group/ ca, v
  allocate(grid(-1:2, 3)); grid = reshape([(i, i = 1, 12)], [4, 3])
  allocate(child :: p); title = 'a title'; every => v(3:-2:-2); ca = 9
  c%w = [7, 8]; c%name = 'hen'; cs%id = [4, 5, 6]; held = 5 + command_argument_count()
  I(shared); I(FIRST + limit); I(grid(0, 2)); A(grid(2:-1:-2, 2:)); A(every); A(cs(:)%id)
  I(c%w(2)); I(p%id); S(c%name); S(title(3:) // 'x'); I(len_trim(title)); I(ca)
  I(-2**2); I(2**3**2); I(-7 / 2); I(modulo(-7, 3)); I(nint(2.5)); A(v([3, -2]) * 2)
  R(1.0 / 3); R(q / 3); R(sqrt(2d0)); R(aimag(z / (3, 4))); R(abs(z)); R(1.5d0 + 0.1)
  L(allocated(none)); L(associated(every)); L(1 .LT. 2 .and. .not. 3 /= 3); L(title .eq. 'a title ')
  A(sum(grid, dim=1)); A(maxloc(grid)); I(count(v > 2)); I(size(grid, 2)); I(index(title, 't'))
  I(total(every, 2, 'abc')); I(total(v, 1, 'a', extra=4)); A(pair(3)); I(p%twice()); I(inner(2))
  SHOWN('one::shared', '1'); SHOWN('none', '<not allocated>'); SHOWN('wide', '4_"ab"')
  SHOWN('group', '. ca = 9 v = .1, 2, 3, 4, 5, 6. .'); SHOWN('v[0] % 2 != 0', '1')
  SHOWN('block', '. ca = 9 .'); SHOWN('(z)', '1.0 . 2.0i'); SHOWN('p%w', '<not allocated>')
  REFUSED('grid(3, 1)', 'outside the bounds -1:2'); REFUSED('none(1)', 'not allocated')
  A(matmul(grid, v(1:3))); A(matmul(transpose(grid), grid)); A(matmul(v(0:3), grid))
  A(pack(grid, grid > 9)); A(findloc(grid, 7)); I(findloc(v, 8, 1)); R(norm2([3d0, 4d0, 1d0]))
  I(transfer(1.5, 1)); A(transfer(z, v)); I(ibits(-14, 1, 3)); I(popcnt(-7))
  I(digits(q)); I(precision(1d0)); I(range(ca)); I(selected_real_kind(16)); I(selected_int_kind(10))
  SHOWN('(real(kind=8)) ca / 2', '4.5'); SHOWN('*(integer*2 *) &ca', '9'); I((int(8)) * 2)
  SHOWN('ca > 3', '1'); REFUSED('2**31', 'does not fit'); REFUSED('matmul(grid, grid)', 'columns')
  REFUSED('sqrt(2)', 'does not apply'); REFUSED('v + every', 'shapes differ')
  call reach_check()
  call dummies(grid(::2, :), v, grid, ['ab', 'cd'])
  i = inner(0)
  if (held < 0) write (*, nml=group)
  if (held < 0) print *, wide, loc(q), loc(z), loc(c), loc(cs), loc(p), loc(every)
contains
  integer function inner(k)
    inner = held + k
    if (k > 0) return
    I(held)
    call reach_check()
    held = held + 1
  end function
end program
