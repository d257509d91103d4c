// Calls a function that Sketchsat generated during the build.
#include <stdio.h>

#include "matvec.h"

int main(void) {
  // The matrix is the first two columns of this array, so its rows are 3 elements apart.
  const float a[3][3] = {{1, 2, 9}, {3, 4, 9}, {5, 6, 9}};
  const float x[2] = {10, 1};
  float y[3];
  if (matvec(y, 3, 2, a[0], 3, x) != 0) return 1;
  printf("%g %g %g\n", y[0], y[1], y[2]);
  return y[0] == 12 && y[1] == 34 && y[2] == 56 ? 0 : 1;
}
