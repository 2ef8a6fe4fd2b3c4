// Each thread reads along a row, and writes down a column.
__global__ void transpose_direct(const float* in, float* out, int n) {
  int x = blockIdx.x * 32 + threadIdx.x;
  for (int k = threadIdx.y; k < 32; k += 8) {
    int y = blockIdx.y * 32 + k;
    out[x * n + y] = in[y * n + x];
  }
}

// A tile in shared memory turns the rows into columns.
__global__ void transpose(const float* in, float* out, int n) {
  __shared__ float tile[32][32];
  int x = blockIdx.x * 32, y = blockIdx.y * 32;
  int t = threadIdx.x;
  for (int k = threadIdx.y; k < 32; k += 8)
    tile[k][t] = in[(y + k) * n + x + t];
  __syncthreads();
  for (int k = threadIdx.y; k < 32; k += 8)
    out[(x + k) * n + y + t] = tile[t][k];
}

// In each round, the threads that still work lie further apart.
__global__ void sum_strided(const float* in, float* out) {
  __shared__ float part[256];
  int t = threadIdx.x;
  part[t] = in[blockIdx.x * 256 + t];
  for (int step = 1; step < 256; step *= 2) {
    __syncthreads();
    int at = 2 * step * t;
    if (at < 256) part[at] += part[at + step];
  }
  if (t == 0) out[blockIdx.x] = part[0];
}

// In each round, the lower half adds the upper half.
__global__ void sum_halving(const float* in, float* out) {
  __shared__ float part[256];
  int t = threadIdx.x;
  part[t] = in[blockIdx.x * 256 + t];
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) part[t] += part[t + half];
  }
  if (t == 0) out[blockIdx.x] = part[0];
}

// Neighbouring threads take neighbouring rows.
__global__ void scale(float* a, int n) {
  int row = blockIdx.x * 32 + threadIdx.x;
  int column = blockIdx.y * 32 + threadIdx.y;
  a[row * n + column] *= 2;
}

// Each block keeps one tile of a, and one of b.
__global__ void matmul(const float* a, const float* b, float* c, int n) {
  __shared__ float left[16][16], right[16][16];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * 16 + y, column = blockIdx.x * 16 + x;
  float sum = 0;
  for (int start = 0; start < n; start += 16) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < 16; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  c[row * n + column] = sum;
}
