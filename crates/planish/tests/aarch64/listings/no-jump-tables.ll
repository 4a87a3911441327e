; Nine cases in a row would otherwise get a table.
declare void @use(i32)
define void @pick(i32 %x) nounwind "no-jump-tables"="true" {
entry:
  switch i32 %x, label %done [
    i32 0, label %a
    i32 1, label %b
    i32 2, label %c
    i32 3, label %d
    i32 4, label %a
    i32 5, label %b
    i32 6, label %c
    i32 7, label %d
    i32 8, label %a
  ]
a:
  tail call void @use(i32 10)
  br label %done
b:
  tail call void @use(i32 11)
  br label %done
c:
  tail call void @use(i32 12)
  br label %done
d:
  tail call void @use(i32 13)
  br label %done
done:
  ret void
}
