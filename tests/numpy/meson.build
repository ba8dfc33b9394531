foreach name : ['arranging', 'dtypes', 'elementwise', 'products', 'reductions']
  test(name, python, args: files(name + '.py'), env: python_env, depends: tensor_libraries, suite: 'numpy', timeout: 240)
endforeach
