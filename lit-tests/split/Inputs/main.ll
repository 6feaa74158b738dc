@faults = external global i32

declare void @publish()
declare void @compare()

define i32 @main() {
  call void @publish()
  call void @compare()
  %faults = load i32, ptr @faults
  ret i32 %faults
}
