-- Runs the set-up from docs/editors.md in headless Neovim, with speclens on PATH:
--   nvim --clean --headless -l tests/neovim.lua
local manual = table.concat(vim.fn.readfile('docs/editors.md'), '\n')
assert(load(manual:match('```lua\n(.-)```')))()

local function await(what, condition)
  assert(vim.wait(120000, condition, 20), 'gave up waiting for ' .. what)
end

local function open(example)
  vim.cmd.edit('tests/examples/' .. example)
  await('the server', function() return #vim.lsp.get_clients({ bufnr = 0 }) > 0 end)
end

local function request(method)
  local client = vim.lsp.get_clients({ bufnr = 0 })[1]
  return client:request_sync(method, vim.lsp.util.make_position_params(0, client.offset_encoding), 10000, 0).result
end

open('map.rs')
vim.fn.search([[fn \zsput]])
await('a condition', function()
  local hover = request('textDocument/hover')
  return hover and hover.contents.value:find('`k1 != k2 || r1 == Some(v1)`', 1, true)
end)

open('counter.smt2')
await('an inlay hint', function() return #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end)
vim.fn.search([[(\zsloop x y n]])
assert(request('textDocument/definition').range.start.line == vim.fn.search('declare-fun loop', 'n') - 1)

open('overdraft.smt2')
await('the counterexample', function() return #vim.diagnostic.get(0) == 1 end)
vim.cmd([[%s/(>= balance 60)/& (= approved 0)/]])
await('the mended clauses to be safe', function()
  return request('textDocument/codeLens')[1].command.title:find('^safe') and #vim.diagnostic.get(0) == 0
end)
print('Neovim passed\n')
