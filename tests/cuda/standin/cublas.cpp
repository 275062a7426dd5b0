// libcublas: column-major products, with the documented argument checks and checks of extent.
#include <cublas_v2.h>

#include <algorithm>
#include <vector>

#include "driver.h"

using namespace standin;

struct cublasContext {
  int device;
  cublasMath_t math_mode;
};

template <class T>
struct Matrices {
  T* address;
  long leading, stride;
  cublasOperation_t operation = CUBLAS_OP_N;

  bool is_plain() const { return operation == CUBLAS_OP_N; }
  bool is_valid(long rows, long columns) const {
    return operation <= CUBLAS_OP_C && leading >= std::max(1L, is_plain() ? rows : columns);
  }
  long offset(long row, long column) const {
    return is_plain() ? row + column * leading : column + row * leading;
  }
  T* on_host(long number, long rows, long columns) const {
    size_t count = rows && columns ? offset(rows - 1, columns - 1) + 1 : 0;
    return static_cast<T*>(host_address(address + number * stride, count * sizeof(T)));
  }
};

template <class T>
static cublasStatus_t gemm(cublasHandle_t handle, long m, long n, long k, T alpha,
                           Matrices<const T> a, Matrices<const T> b, T beta, Matrices<T> c,
                           long batch) {
  std::lock_guard lock(one_at_a_time);
  if (!handle || handle->device != current_device()) return CUBLAS_STATUS_NOT_INITIALIZED;
  if (std::min({m, n, k, batch}) < 0 || !a.is_valid(m, k) || !b.is_valid(k, n) || !c.is_valid(m, n)) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  if (batch > 1 && !c.stride) return CUBLAS_STATUS_EXECUTION_FAILED;  // a race on a real card
  std::vector<T> packed(m * k);
  std::vector<double> sums(m);
  for (long number = 0; number < batch && m && n; ++number) {
    const T *left = a.on_host(number, m, k), *right = b.on_host(number, k, n);
    T* out = c.on_host(number, m, n);
    if (!out || (k && !(left && right))) return CUBLAS_STATUS_EXECUTION_FAILED;
    for (long l = 0; l < k; ++l) {
      for (long i = 0; i < m; ++i) packed[l * m + i] = left[a.offset(i, l)];
    }
    for (long j = 0; j < n; ++j) {
      std::fill(sums.begin(), sums.end(), 0);
      for (long l = 0; l < k; ++l) {
        double factor = right[b.offset(l, j)];
        for (long i = 0; i < m; ++i) sums[i] += factor * packed[l * m + i];
      }
      T* column = out + c.offset(0, j);
      for (long i = 0; i < m; ++i) column[i] = alpha * sums[i] + (beta ? beta * column[i] : 0);
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  if (current_device() < 0) {  // the runtime inside cuBLAS then opens the first device
    CUcontext context;
    cuDevicePrimaryCtxRetain(&context, 0);
    cuCtxPushCurrent(context);
  }
  *handle = new cublasContext{current_device(), CUBLAS_DEFAULT_MATH};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetProperty(libraryPropertyType property, int* value) {
  *value = property == MAJOR_VERSION ? CUBLAS_VER_MAJOR : CUBLAS_VER_MINOR;
  return CUBLAS_STATUS_SUCCESS;
}

// The mode is only remembered: TF32 is not modelled.
cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  handle->math_mode = mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasGetMathMode(cublasHandle_t handle, cublasMath_t* mode) {
  *mode = handle->math_mode;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSgemmStridedBatched(cublasHandle_t handle, cublasOperation_t op_a,
                                         cublasOperation_t op_b, int m, int n, int k,
                                         const float* alpha, const float* a, int lda,
                                         long long a_stride, const float* b, int ldb,
                                         long long b_stride, const float* beta, float* c, int ldc,
                                         long long c_stride, int batch) {
  return gemm<float>(handle, m, n, k, *alpha, {a, lda, a_stride, op_a}, {b, ldb, b_stride, op_b},
                     *beta, {c, ldc, c_stride}, batch);
}

cublasStatus_t cublasSgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const float* alpha, const float* a, int lda,
                           const float* b, int ldb, const float* beta, float* c, int ldc) {
  return gemm<float>(handle, m, n, k, *alpha, {a, lda, 0, op_a}, {b, ldb, 0, op_b}, *beta,
                     {c, ldc, 0}, 1);
}

cublasStatus_t cublasDgemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b,
                           int m, int n, int k, const double* alpha, const double* a, int lda,
                           const double* b, int ldb, const double* beta, double* c, int ldc) {
  return gemm<double>(handle, m, n, k, *alpha, {a, lda, 0, op_a}, {b, ldb, 0, op_b}, *beta,
                      {c, ldc, 0}, 1);
}
