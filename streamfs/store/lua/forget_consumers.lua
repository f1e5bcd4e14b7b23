#!lua flags=allow-oom
-- Make what a consumer still holds look long abandoned, so that others take it at once. Then remove
-- consumers that hold nothing: the one named, and any that have been silent for an hour.
-- KEYS: stream. ARGV: group, consumer.
local stream, group = KEYS[1], ARGV[1]
for _, held in ipairs(redis.call('XPENDING', stream, group, '-', '+', 4000, ARGV[2])) do
  redis.call('XCLAIM', stream, group, ARGV[2], 0, held[1], 'IDLE', 86400000, 'JUSTID')
end
for _, flat in ipairs(redis.call('XINFO', 'CONSUMERS', stream, group)) do
  local info = {}
  for i = 1, #flat, 2 do info[flat[i]] = flat[i + 1] end
  if info['pending'] == 0 and (info['name'] == ARGV[2] or info['idle'] > 3600000) then
    redis.call('XGROUP', 'DELCONSUMER', stream, group, info['name'])
  end
end
