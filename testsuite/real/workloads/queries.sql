create table t(a, b);
with recursive c(x) as (select 1 union all select x + 1 from c where x < 900000)
    insert into t select x * 7919 % 100003, printf('%08x', x * 2654435761 % 4294967296) from c;
create index i on t(b);
select count(distinct a), max(b), sum(length(b)) from t;
