#!lua flags=no-writes
-- One page of the ledger.
-- KEYS: state, ledger. ARGV: cursor, count, 1 to leave out the terms. Returns {cursor, {id, entry, ...}}.
local state, ledger = KEYS[1], KEYS[2]
local cursor, count, headers_only = ARGV[1], ARGV[2], ARGV[3] == '1'
if redis.call('EXISTS', state) == 0 then return redis.error_reply('DROPPED collection') end

local page = redis.call('HSCAN', ledger, cursor, 'COUNT', count)
if headers_only then
  local flat = page[2]
  for i = 2, #flat, 2 do
    flat[i] = string.sub(flat[i], 1, 44 + struct.unpack('<I4', flat[i], 41))
  end
end
return page
