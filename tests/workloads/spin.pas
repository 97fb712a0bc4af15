{ Free Pascal makes no .eh_frame, and has an entry point of its own. }
program spin;

function inner(value: QWord): QWord;
var
  round: LongInt;
begin
  for round := 1 to 1000000 do
    value := value * 6364136223846793005 + 1;
  inner := value;
end;

function outer: QWord;
var
  round: LongInt;
begin
  outer := 1;
  for round := 1 to 150 do
    outer := inner(outer);
end;

begin
  WriteLn(outer);
end.
