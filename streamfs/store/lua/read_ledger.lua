#!lua flags=no-writes
-- Ledger entries, until they fill a few MB.
-- KEYS: state, ledger. ARGV: ids. Returns an entry, or '', for each of the first ids.
local state, ledger = KEYS[1], KEYS[2]
if redis.call('EXISTS', state) == 0 then return redis.error_reply('DROPPED collection') end

local entries, bytes = {}, 0
for i = 1, #ARGV do
  entries[i] = redis.call('HGET', ledger, ARGV[i]) or ''
  bytes = bytes + #entries[i]
  if bytes > 4194304 then break end
end
return entries
