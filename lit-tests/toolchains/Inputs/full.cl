kernel void full(int i) {
  local volatile int a[4097], b[4097], c[4097], d[4093];
  a[i] = b[i] = c[i] = d[i] = i;
}
